//! Hands each operator, as it is decoded, to the validator and then to the translator.

use wasmparser::{BinaryReader, FrameKind, FrameStack, FunctionBody, Result, VisitOperator, VisitSimdOperator};

use super::{Environment, Translator, Validator};

pub(super) fn visit<'a, E: Environment>(
    translator: &mut Translator<E>,
    validator: &mut Validator,
    mut reader: BinaryReader<'a>,
    body: &FunctionBody<'a>,
) -> Result<()> {
    let mut visitor = Visitor { translator, validator, body };
    while !reader.eof() {
        visitor.translator.offset = reader.original_position();
        reader.visit_operator(&mut visitor)??;
    }
    reader.finish_expression(&visitor)
}

struct Visitor<'v, 'm, 'r, E> {
    translator: &'v mut Translator<'m, E>,
    validator: &'v mut Validator<'r>,
    body: &'v FunctionBody<'v>,
}

impl<E> FrameStack for Visitor<'_, '_, '_, E> {
    #[inline]
    fn current_frame(&self) -> Option<FrameKind> {
        self.validator.get_control_frame(0).map(|frame| frame.kind)
    }
}

macro_rules! visit_vector_methods {
    ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident $arity:tt)*) => {$(
        fn $visit(&mut self $($(, $arg: $ty)*)?) -> Result<()> {
            self.validator.simd_visitor(self.translator.offset).$visit($($($arg),*)?)?;
            translate!(self $proposal $op $visit($($($arg),*)?))
        }
    )*};
}

macro_rules! visit_methods {
    ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident $arity:tt)*) => {$(
        #[inline]
        #[allow(clippy::clone_on_copy, reason = "a few immediates are not `Copy`")]
        fn $visit(&mut self $($(, $arg: $ty)*)?) -> Result<()> {
            self.validator.visitor(self.translator.offset).$visit($($($arg.clone()),*)?)?;
            translate!(self $proposal $op $visit($($($arg),*)?))
        }
    )*};
}

macro_rules! translate {
    ($self:ident mvp Block $($call:tt)*) => { translate!(@opens $self $($call)*) };
    ($self:ident mvp If $($call:tt)*) => { translate!(@opens $self $($call)*) };
    ($self:ident mvp Loop $visit:ident($ty:ident)) => {{
        let rest = &$self.body.as_bytes()[($self.translator.offset - $self.body.range().start) as usize..];
        translate!(@opens $self $visit($ty, $self.translator.offset, rest))
    }};
    ($self:ident mvp Else $($call:tt)*) => { translate!(@closes $self $($call)*) };
    ($self:ident mvp End $visit:ident()) => { translate!(@closes $self $visit($self.translator.offset)) };
    ($self:ident reference_types TypedSelectMulti $($call:tt)*) => { translate!(@refused) };

    ($self:ident mvp $op:ident $($call:tt)*) => { translate!(@if_live $self $($call)*) };
    ($self:ident sign_extension $op:ident $($call:tt)*) => { translate!(@if_live $self $($call)*) };
    ($self:ident saturating_float_to_int $op:ident $($call:tt)*) => { translate!(@if_live $self $($call)*) };
    ($self:ident bulk_memory $op:ident $($call:tt)*) => { translate!(@if_live $self $($call)*) };
    ($self:ident reference_types $op:ident $($call:tt)*) => { translate!(@if_live $self $($call)*) };
    ($self:ident simd $op:ident $($call:tt)*) => { translate!(@if_live $self $($call)*) };
    ($self:ident tail_call $op:ident $($call:tt)*) => { translate!(@if_live $self $($call)*) };
    ($self:ident $($other:tt)*) => { translate!(@refused) };

    (@opens $self:ident $($call:tt)*) => {
        Ok(if $self.translator.live { $self.translator.$($call)* } else { $self.translator.dead_depth += 1 })
    };
    (@closes $self:ident $($call:tt)*) => {{
        $self.translator.accessed.leave($self.translator.frames.len());
        Ok($self.translator.$($call)*)
    }};
    (@if_live $self:ident $($call:tt)*) => { Ok(if $self.translator.live { $self.translator.$($call)* }) };
    (@refused) => { unreachable!("validation refuses this operator") };
}

#[allow(clippy::unit_arg, reason = "translation cannot fail")]
impl<'a, E: Environment> VisitOperator<'a> for Visitor<'_, '_, '_, E> {
    type Output = Result<()>;

    fn simd_visitor(&mut self) -> Option<&mut dyn VisitSimdOperator<'a, Output = Self::Output>> {
        Some(self)
    }

    wasmparser::for_each_visit_operator!(visit_methods);
}

#[allow(clippy::unit_arg, reason = "translation cannot fail")]
impl<E: Environment> VisitSimdOperator<'_> for Visitor<'_, '_, '_, E> {
    wasmparser::for_each_visit_simd_operator!(visit_vector_methods);
}
