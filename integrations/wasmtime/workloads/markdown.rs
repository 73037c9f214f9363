//! Turns made-up Markdown into HTML with pulldown-cmark, and makes an index of its words.

use std::collections::BTreeMap;

use pulldown_cmark::{html, Event, Options, Parser};

const BLOCKS: usize = 6000;

struct Random(u32);

impl Random {
    fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_mul(1664525).wrapping_add(1013904223);
        (self.0 >> 8) % bound
    }

    fn word(&mut self) -> String {
        let bits = (self.below(4096) >> self.below(8)).wrapping_mul(2654435761);
        (0..2 + bits % 6).map(|at| char::from(b'a' + (bits >> (4 * at)) as u8 % 23)).collect()
    }

    fn line(&mut self) -> String {
        let words = (0..3 + self.below(10)).map(|_| match (self.word(), self.below(24)) {
            (word, 0) => format!("*{word}*"),
            (word, 1) => format!("**{word}** &amp;"),
            (word, 2) => format!("`{word} < 1`"),
            (word, 3) => format!("[{word}](/{word}.html \"{word}\")"),
            (word, _) => word,
        });
        words.collect::<Vec<_>>().join(" ")
    }

    fn block(&mut self) -> String {
        let (a, b, c) = (self.line(), self.line(), self.line());
        match self.below(8) {
            0 => format!("## {a}\n\n{b}\n\n"),
            1 => format!("- {a}\n  1. {b}\n- [x] {c}\n\n"),
            2 => format!("> {a}\n> > {b}\n\n"),
            3 => format!("```\n{a}\n{b}\n```\n\n"),
            4 => format!("| {a} | n |\n|---|--:|\n| {b} | {:.3} |\n\n", f64::from(self.0) / 7.0),
            _ => format!("{a}\n{b}\n{c}\n\n"),
        }
    }
}

fn main() {
    let mut random = Random(1);
    let source: String = (0..BLOCKS).map(|_| random.block()).collect();
    let (mut page, mut index) = (String::new(), BTreeMap::<String, u32>::new());
    let events = Parser::new_ext(&source, Options::all()).inspect(|event| {
        if let Event::Text(text) = event {
            for word in text.split_whitespace() {
                *index.entry(word.to_uppercase()).or_default() += 1;
            }
        }
    });
    html::push_html(&mut page, events);
    let hash =
        page.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    println!("{} bytes become {}, hash {hash:08x}", source.len(), page.len());

    let mut index: Vec<_> = index.into_iter().collect();
    index.sort_by_key(|entry| std::cmp::Reverse(entry.1));
    println!("{} words, most often {:?}", index.len(), &index[..5]);
}
