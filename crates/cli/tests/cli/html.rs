//! `compile --emit html`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::{ADD_WAT, sheerleg};

const HOSTILE: &str = "</title></script><img src=x onerror=alert(1)> v1 &amp;";

/// The loop is peeled, since its check is invariant, and then split into a fast loop and its remainder.
/// The callees are named like markup and like a value.
fn program() -> String {
    format!(
        "sir 1
        import \"{HOSTILE}\"(i32)
        import v1(i32)
        function \"{HOSTILE}!\"(n: i32, stop: i32) -> i32 {{
            jump again(n, 1)
        again(i: i32, product: i32):
            trap_if stop, user0
            next = mul product, i
            less = sub i, 1
            more = gt_s less, 0
            branch more, again(less, next), done
        done:
            call \"{HOSTILE}\"(next)
            call v1(n)
            return next
        }}"
    )
}

fn page() -> String {
    sheerleg(&["compile", "--emit", "html", "-"], program()).ok()
}

#[test]
fn the_page_stands_alone_and_names_stay_text() {
    let page = page();
    assert!(!page.contains("<img") && !page.contains("http") && !page.contains("href"));
    assert_eq!([page.matches("</title>").count(), page.matches("</script>").count()], [1, 1]);
    assert!(page.contains("call v1(<var") && page.contains("After “hoist”"));
    assert_eq!(page, self::page());
}

#[test]
fn it_takes_one_function_with_a_body() {
    let html =
        |options: &[&str], input: &str| sheerleg(&[&["compile", "--emit", "html"], options, &["-"]].concat(), input);
    assert!(html(&[], ADD_WAT).ok().contains("<h1>sum</h1>"));
    assert!(html(&["--function", "add"], ADD_WAT).ok().contains("<h1>sum</h1>"));
    assert!(html(&["--target", "aarch64"], ADD_WAT).ok().contains("add w0, w0, w1</span><small> <var"));
    html(&[], "(module (func $a) (func $b))").refuses("choose a function with --function (there are: a, b)");
    html(&["--function", "v1"], &program()).refuses("`v1` is an import");
}

/// The text of a page's columns, a line for each of their rows.
fn columns(page: &str) -> Vec<Vec<String>> {
    let text =
        |row: &str| row.split('<').map(|part| part.split_once('>').map_or(part, |tag| tag.1)).collect::<String>();
    let panes = page.split("<div class=\"pane\">").skip(1).map(|pane| pane.split_once("</section>").unwrap().0);
    panes
        .map(|pane| pane.lines().map(|row| html_escape::decode_html_entities(&text(row)).into_owned()).collect())
        .collect()
}

/// Checks that the first column is what `--emit ir` prints, and the last what `--emit asm` does.
fn assert_agrees_with_listings(arguments: &[&str], input: &str) {
    let emit = |kind| sheerleg(&[&["compile", "--emit", kind], arguments].concat(), input).ok();
    let (columns, ir, assembly) = (columns(&emit("html")), emit("ir"), emit("asm"));
    let mut rows = columns[0].iter();
    for line in ir.lines().filter_map(|line| line.strip_prefix("    ")).filter(|line| !line.starts_with("stack_slot")) {
        assert!(rows.any(|row| row == line), "{line}");
    }
    let mut rows = columns.last().unwrap().iter();
    assembly.lines().skip(1).for_each(|line| assert!(rows.any(|row| row.starts_with(line)), "{line}"));
}

#[test]
fn a_long_function_reads_as_its_listings_do() {
    let steps: String = (0..200).map(|n| format!("x{} = mul x{n}, x{}\n", n + 1, n / 2)).collect();
    let text = format!("sir 1\nfunction f(x0: i32) -> i32 {{\n{steps}return x200\n}}");
    assert_agrees_with_listings(&["--function", "f", "-"], &text);
}

#[test]
#[ignore = "needs ../shared"]
fn an_interpreter_reads_as_its_listings_do() {
    assert_agrees_with_listings(&["--function", "luaV_execute", "../shared/corpus/programs/lua.wasm"], "");
}

/// Clicks through the page, and leaves what it saw as the body's text.
const PROBE: &str = r#"<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all("section").map((section) => [...section.querySelectorAll(selector)].map((e) => e.textContent));
const click = (selector, text) => all(selector).find((element) => element.textContent.startsWith(text)).click();
const seen = { title: document.title, images: document.images.length, columns: all("h2").length };
click("var", "v4");
[seen.product, seen.code] = [texts("var.lit").map((names) => [...new Set(names)]), texts(".code.lit > span").at(-1)];
click(".line:has(var)", "v5");
seen.stale = texts("var.lit").flat().includes("v4");
all(".node").find((node) => node.textContent.includes("return")).click();
[seen.blocks, seen.dominators] = [texts(".lit").map((lit) => lit.length > 0), all(".dominates").length];
const boxes = all(".node").map((node) => node.getBoundingClientRect());
seen.overlap = boxes.some((a) => boxes.some((b) => a != b && a.x < b.right && b.x < a.right && a.y < b.bottom && b.y < a.bottom));
[seen.nodes, seen.tree, seen.back] = [boxes.length, all("path.dominance").length, all("path.back").length];
document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
seen.afterEscape = all(".lit").length;
document.body.textContent = JSON.stringify(seen);
</script>"#;

#[test]
#[ignore = "needs chromium"]
fn a_click_lights_a_value_in_every_column() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("page.html");
    fs::write(&file, page() + PROBE).unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    chromium.args(["--disable-component-update", "--disable-sync", "--disable-quic", "--dump-dom"]);
    // It refuses to start as root otherwise.
    chromium.args((fs::metadata(&file).unwrap().uid() == 0).then_some("--no-sandbox"));
    let output = chromium.arg(format!("--user-data-dir={}/profile", folder.path().display())).arg(&file).output();
    let dom = String::from_utf8(output.unwrap().stdout).unwrap();
    let body = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>")).expect(&dom).0;
    let seen: Value = serde_json::from_str(&html_escape::decode_html_entities(body)).expect(body);

    assert_eq!(
        [&seen["title"], &seen["images"], &seen["columns"]],
        [&json!(format!("{HOSTILE}!")), &json!(0), &json!(6)]
    );
    assert_eq!(seen["product"][0], json!(["v4"]), "{seen}");
    for column in [1, 2, 3, 5] {
        assert!(seen["product"][column].as_array().unwrap().contains(&json!("v4")), "{seen}");
    }
    let code = seen["code"].to_string();
    assert!(code.contains("imul") && !code.contains("push"), "{code}");
    assert_eq!(seen["blocks"], json!([false, false, true, true, true, true]));
    assert!(
        seen["dominators"].as_u64() > Some(0) && seen["tree"].as_u64().map(|edges| edges + 1) == seen["nodes"].as_u64()
    );
    assert_eq!(
        [&seen["stale"], &seen["overlap"], &seen["back"], &seen["afterEscape"]],
        [&json!(false), &json!(false), &json!(2), &json!(0)]
    );
}
