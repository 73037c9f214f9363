//! Assembly text.

use core::fmt::{self, Write};

use super::{MachineInst, Reloc};

/// The dialect in which an assembler wants parts of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Syntax {
    /// For ELF: `:lo12:name`.
    Gnu,
    /// For Mach-O: `name@PAGEOFF`.
    Apple,
}

impl Syntax {
    /// What stands before and after a symbol's name.
    fn affixes(self, reloc: Reloc) -> (&'static str, &'static str) {
        let (gnu, apple) = match reloc {
            Reloc::Page21 => ("", "@PAGE"),
            Reloc::GotPage21 => (":got:", "@GOTPAGE"),
            Reloc::AddLo12 | Reloc::AccessLo12 { .. } => (":lo12:", "@PAGEOFF"),
            Reloc::GotLo12 => (":got_lo12:", "@GOTPAGEOFF"),
            _ => ("", ""),
        };
        if self == Self::Gnu { (gnu, "") } else { ("", apple) }
    }
}

impl MachineInst {
    /// The assembly text, with the label or symbol `name` plus `addend` as its target. The name is
    /// written as it is, so the caller adds any underscore or quotes.
    pub fn display_with_target(
        self,
        syntax: Syntax,
        name: impl fmt::Display,
        addend: i64,
    ) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            self.write(f, &|f, reloc| {
                let (before, after) = syntax.affixes(reloc);
                write!(f, "{before}{name}{after}")?;
                if addend == 0 { Ok(()) } else { write!(f, "{addend:+}") }
            })
        })
    }

    fn write(
        &self,
        f: &mut fmt::Formatter<'_>,
        write_target: &dyn Fn(&mut fmt::Formatter<'_>, Reloc) -> fmt::Result,
    ) -> fmt::Result {
        let desc = self.desc();
        f.write_str(desc.mnemonic)?;
        if !desc.syntax.is_empty() && !desc.syntax.starts_with('.') {
            f.write_char(' ')?;
        }
        let mut rest = desc.syntax.bytes();
        while let Some(byte) = rest.next() {
            match (byte, desc.target()) {
                (b'$' | b'%', _) => {
                    let index = rest.next().map_or(0, |digit| usize::from(digit - b'0'));
                    if byte == b'$' {
                        write!(f, "{}", desc.regs()[index].view().display(self.regs[index]))?;
                    } else {
                        write!(f, "{}", desc.imms()[index].display(self.imms[index]))?;
                    }
                }
                (b'@', Some(reloc)) => write_target(f, reloc)?,
                (b'(', _) if self.imms().last() == Some(&0) => _ = rest.find(|&byte| byte == b')'),
                (b'(' | b')', _) => {}
                _ => f.write_char(byte.into())?,
            }
        }
        Ok(())
    }
}

/// The assembly text, with the target as a number.
impl fmt::Display for MachineInst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, &|f, _| write!(f, "#{}", self.target))
    }
}
