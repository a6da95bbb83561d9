//! The standard traits of a [`CType`], written so that its depth costs no stack.

use std::hash::{Hash, Hasher};
use std::{fmt, iter, mem};

use super::CType::{self, *};

impl CType {
    /// Itself and all within it, in the order in which they are written, each with its depth.
    pub(super) fn walk(&self) -> impl Iterator<Item = (usize, &CType)> {
        let mut work = vec![(0, self)];
        iter::from_fn(move || {
            work.pop().inspect(|&(depth, ty)| work.extend(ty.parts().iter().rev().map(|part| (depth + 1, part))))
        })
    }

    /// A flat form that no other type has.
    fn outline(&self) -> impl Iterator<Item = impl Eq + Hash> {
        self.walk().map(|(_, ty)| {
            (mem::discriminant(ty), if let Array(_, count) = *ty { count as usize } else { ty.parts().len() })
        })
    }

    /// Itself, with what `take` gives in the place of each part.
    fn with_parts(&self, mut take: impl FnMut() -> CType) -> CType {
        match self {
            I8 => I8,
            U8 => U8,
            I16 => I16,
            U16 => U16,
            I32 => I32,
            I64 => I64,
            F32 => F32,
            F64 => F64,
            Struct(members) => Struct(members.iter().map(|_| take()).collect()),
            Union(members) => Union(members.iter().map(|_| take()).collect()),
            Array(_, count) => Array(Box::new(take()), *count),
        }
    }
}

impl PartialEq for CType {
    fn eq(&self, other: &CType) -> bool {
        self.outline().eq(other.outline())
    }
}

impl Eq for CType {}

impl Hash for CType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.outline().for_each(|part| part.hash(state));
    }
}

impl Clone for CType {
    fn clone(&self) -> CType {
        let mut copies = Vec::new();
        for (_, ty) in self.walk().collect::<Vec<_>>().into_iter().rev() {
            let copy = ty.with_parts(|| copies.pop().expect("its parts come later in the walk"));
            copies.push(copy);
        }
        copies.remove(0)
    }
}

impl fmt::Debug for CType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (mut closings, mut next_depth) = (Vec::<String>::new(), 0);
        for (depth, ty) in self.walk() {
            closings.drain(depth..).rev().try_for_each(|closing| f.write_str(&closing))?;
            let (opening, closing) = match ty {
                I8 => ("I8", String::new()),
                U8 => ("U8", String::new()),
                I16 => ("I16", String::new()),
                U16 => ("U16", String::new()),
                I32 => ("I32", String::new()),
                I64 => ("I64", String::new()),
                F32 => ("F32", String::new()),
                F64 => ("F64", String::new()),
                Struct(_) => ("Struct([", "])".into()),
                Union(_) => ("Union([", "])".into()),
                Array(_, count) => ("Array(", format!(", {count})")),
            };
            let is_first = mem::replace(&mut next_depth, depth + 1) == depth;
            write!(f, "{}{opening}", if is_first { "" } else { ", " })?;
            closings.push(closing);
        }
        closings.iter().rev().try_for_each(|closing| f.write_str(closing))
    }
}

impl Drop for CType {
    fn drop(&mut self) {
        let take_parts = |ty: &mut CType, parts: &mut Vec<CType>| match ty {
            Struct(members) | Union(members) => parts.append(members),
            Array(element, _) if element.is_aggregate() => parts.push(mem::replace(element, I8)),
            _ => {}
        };
        let mut parts = Vec::new();
        take_parts(self, &mut parts);
        while let Some(mut part) = parts.pop() {
            take_parts(&mut part, &mut parts);
        }
    }
}
