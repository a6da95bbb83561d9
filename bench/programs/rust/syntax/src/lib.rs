//! Rust: parse and pretty-print Rust source, and render Markdown.

use pulldown_cmark::{Options, Parser, html};

const RUST: &str = r#"
    impl<T: Ord + Clone, const N: usize> Tree@<T, N> where T: for<'a> From<&'a str> {
        pub fn find(&self, key: &T, mut fuel: u32) -> Result<Option<(usize, &[T])>, Error> {
            for (index, child) in self.children.iter().enumerate().filter(|(_, c)| !c.is_empty()) {
                match child.first().cmp(&Some(key)) {
                    Ordering::Less if fuel > @ => fuel -= (index as u32 * 3 + 1) << 2,
                    Ordering::Equal => return Ok(Some((index, &child[..N / 2]))),
                    _ => { let Some(next) = self.next.as_ref() else { break }; next.find(key, fuel)?; }
                } }
            Err(Error::Missing { id: @, name: "tree".to_owned() }) } }
"#;

const MARKDOWN: &str = "## Part @\n\nSome *emphasis with **strong `code`** inside*, a [link](#part-@ \"title\") and \
    ~~old~~ text &amp; more.\n\n> - quoted item\n>   1. nested <b>tag</b>\n\n| a | b |\n|--:|---|\n| @ | _x_ |\n\n";

/// Copies of a template, with each `@` replaced by the copy's number.
fn numbered(template: &str, copies: u32) -> String {
    (0..copies).map(|number| template.replace('@', &number.to_string())).collect()
}

#[unsafe(no_mangle)]
pub extern "C" fn _start() {
    let tidy = prettyplease::unparse(&syn::parse_file(&numbered(RUST, 2400)).unwrap());
    let mut page = String::new();
    html::push_html(&mut page, Parser::new_ext(&numbered(MARKDOWN, 30_000), Options::all()));
    for text in [tidy, page] {
        let hash = text.bytes().fold(0u32, |hash, byte| hash.rotate_left(5) ^ u32::from(byte));
        support::print(format!("{} bytes, {hash:08x}", text.len()));
    }
}
