//! The commands that clang's driver would run, as `clang -###` lists them.

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Job(pub(super) Vec<String>);

/// The options of the front end that LLVM IR does not record, each with `llc`'s name for it.
const CODE_OPTIONS: [(&str, &str); 7] = [
    ("-ffunction-sections", "-function-sections"),
    ("-fdata-sections", "-data-sections"),
    ("-fno-unique-section-names", "-unique-section-names=false"),
    ("-fno-zero-initialized-in-bss", "-nozero-initialized-in-bss"),
    ("-femulated-tls", "-emulated-tls"),
    ("-faddrsig", "-addrsig"),
    ("-ffp-contract=fast", "-fp-contract=fast"),
];

/// Splits a listing into its jobs and its other lines. A job is a line of quoted words.
pub(super) fn parse(mut listing: &str) -> (Vec<Job>, Vec<&str>) {
    let (mut jobs, mut others) = (Vec::new(), Vec::new());
    while !listing.is_empty() {
        let mut words = Vec::new();
        while let Some((word, rest)) = listing.strip_prefix(" \"").and_then(split_quoted) {
            words.push(word);
            listing = rest;
        }
        let line;
        (line, listing) = listing.split_once('\n').unwrap_or((listing, ""));
        if words.is_empty() { others.push(line) } else { jobs.push(Job(words)) }
    }
    (jobs, others)
}

/// Splits `text` at its first quote that no backslash escapes.
fn split_quoted(text: &str) -> Option<(String, &str)> {
    let (mut word, mut chars) = (String::new(), text.chars());
    loop {
        match chars.next()? {
            '"' => return Some((word, chars.as_str())),
            '\\' => word.push(chars.next()?),
            other => word.push(other),
        }
    }
}

impl Job {
    pub(super) fn has(&self, option: &str) -> bool {
        self.0.iter().any(|word| word == option)
    }

    pub(super) fn has_prefix(&self, prefix: &str) -> bool {
        self.0.iter().any(|word| word.starts_with(prefix))
    }

    /// The word after each `option`.
    fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.0.windows(2).filter(move |pair| pair[0] == option).map(|pair| pair[1].as_str())
    }

    pub(super) fn value(&self, option: &str) -> Option<&str> {
        self.values(option).last()
    }

    /// Whether it turns source code into machine code, and so allocates registers.
    pub(super) fn generates_code(&self) -> bool {
        self.has("-cc1") && (self.has("-emit-obj") || self.has("-S"))
    }

    /// The same job, but writing LLVM IR to `path`. The last action and the last output count.
    pub(super) fn writing_ir(&self, path: &str) -> Self {
        let kept = self.0.iter().filter(|word| !matches!(word.as_str(), "-emit-obj" | "-S"));
        Self(kept.cloned().chain(["-emit-llvm", "-o", path].map(String::from)).collect())
    }

    /// The options that make `llc` generate code as this job would.
    pub(super) fn llc_options(&self) -> Vec<String> {
        // At -O0 `llc` has no greedy allocator to stand in for.
        let is_level = |word: &&String| word.len() <= 6 && word.starts_with("-O");
        let level = match self.0.iter().rfind(is_level).map(String::as_str) {
            None | Some("-O0" | "-O1" | "-Og") => "-O1",
            Some("-O3" | "-Ofast") => "-O3",
            Some(_) => "-O2",
        };
        let model = self.value("-mrelocation-model").unwrap_or("pic");
        let mut options = vec![level.to_owned(), format!("-relocation-model={model}")];
        let translated = CODE_OPTIONS.iter().filter(|(ours, _)| self.has(ours)).map(|pair| pair.1);
        options.extend(translated.chain(self.values("-mllvm")).map(String::from));
        for name in ["-split-dwarf-file", "-split-dwarf-output"] {
            options.extend(self.value(name).map(|path| format!("{name}={path}")));
        }
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_keep_their_quotes_blanks_and_line_breaks() {
        let listing = "clang version 22\n \"cc\" \"-DA=\\\"\\$x\\\\ y\n\\\"\"\n \"ld\" \"\"\n";
        let job = |words: [&str; 2]| Job(words.map(String::from).into());
        let jobs = vec![job(["cc", "-DA=\"$x\\ y\n\""]), job(["ld", ""])];
        assert_eq!(parse(listing), (jobs, vec!["clang version 22"]));
    }

    #[test]
    fn llc_gets_the_options_that_the_ir_lacks() {
        let words = "cc -cc1 -Os -mrelocation-model static -fdata-sections -mllvm -x -Wall";
        let options = Job(words.split(' ').map(String::from).collect()).llc_options();
        assert_eq!(options, ["-O2", "-relocation-model=static", "-data-sections", "-x"]);
    }
}
