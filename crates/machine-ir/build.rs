//! Writes a typed method of the builder for each row of the instruction table.

#![allow(dead_code, unused_imports, unreachable_pub, reason = "only the descriptions are read")]

extern crate alloc;

#[path = "src/aarch64"]
mod aarch64 {
    pub mod isa;
    pub mod regs;
}

use std::{env, fs, path::Path};

use aarch64::isa::{AddrMode, Control, ImmKind, MachineInst, Opcode, RegField, Syntax};
use regsplit_contract::*;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Jumps, calls and returns have methods that know edges and the calling convention.
    let has_method = |opcode: &Opcode| {
        let control = opcode.desc().control();
        !matches!(control, Control::Jump | Control::Call | Control::TailCall | Control::Return)
    };
    let methods: String = Opcode::all().filter(has_method).map(method).collect();
    let path = Path::new(&env::var_os("OUT_DIR").expect("Cargo runs this")).join("methods.rs");
    let heading = "/// One method for each [`Opcode`], under its name in lower case.";
    fs::write(path, format!("{heading}\nimpl Builder<'_> {{\n{methods}}}\n"))
        .expect("the output directory is writable");
}

fn method(opcode: Opcode) -> String {
    let desc = opcode.desc();
    let (mut params, mut inputs, mut imms) = (Vec::new(), Vec::new(), Vec::new());
    let mut doc = format!("    /// [`Opcode::{opcode:?}`], as in `{}`.\n", example(opcode));
    for (name, field) in named_inputs(opcode) {
        // A modified register becomes the result, so it must be a whole value of that type.
        let ty = type_of(field);
        let ty = if field.access().writes() { ty } else { format!("impl Input<{ty}>") };
        params.push(format!("{name}: {ty}"));
        inputs.push(format!("{name}.reg()"));
    }
    let takes_symbol = desc.target().is_some() && desc.control() == Control::Next;
    params.extend(takes_symbol.then(|| "symbol: impl Into<SymbolRef>".into()));
    for (index, field) in desc.imms().iter().enumerate() {
        let name = imm_name(opcode, index);
        let (ty, bits) = match field.kind() {
            ImmKind::Int => ("i64", name.clone()),
            ImmKind::Mask => ("u64", format!("{name} as i64")),
            ImmKind::Float => ("f64", format!("{name}.to_bits() as i64")),
            ImmKind::Cond => ("Cond", format!("{name}.into()")),
            ImmKind::Shift => ("Shift", format!("{name}.into()")),
            ImmKind::Extend => ("Extend", format!("{name}.into()")),
            ImmKind::SystemRegister => ("SystemRegister", format!("{name}.into()")),
            ImmKind::Barrier => ("BarrierScope", format!("{name}.into()")),
        };
        doc += &format!("    ///\n    /// `{name}` is {field}.\n");
        params.push(format!("{name}: {ty}"));
        imms.push(bits);
    }

    let written = desc.regs().iter().filter(|field| field.access().writes());
    let results = Vec::from_iter(written.map(|&field| type_of(field)));
    let results =
        if let [one] = &results[..] { one.clone() } else { format!("({})", results.join(", ")) };
    let (inputs, imms) = (inputs.join(", "), imms.join(", "));
    let mut code = format!("self.typed_op(Opcode::{opcode:?}, &[{inputs}], &[{imms}])");
    match desc.control() {
        Control::Branch => {
            params.push("taken: impl Into<Edge>, otherwise: impl Into<Edge>".into());
            code = format!(
                "let () = {code}; self.last().edges.extend([taken.into(), otherwise.into()]);"
            );
        }
        Control::IndirectJump => {
            params.push("targets: impl IntoIterator<Item = impl Into<Edge>>".into());
            code = format!(
                "let () = {code}; self.last().edges.extend(targets.into_iter().map(Into::into));"
            );
        }
        _ if takes_symbol => {
            code = format!(
                "let results: {results} = {code}; self.last().symbol = Some(symbol.into()); results"
            );
        }
        _ => {}
    }
    let must_use = if desc.is_pure() { " #[must_use]" } else { "" };
    let returns = if results == "()" { String::new() } else { format!(" -> {results}") };
    let params = params.join(", ");
    format!(
        "{doc}    #[inline]{must_use}\n    pub fn {opcode}(&mut self, {params}){returns} {{ {code} }}\n"
    )
}

fn type_of(field: RegField) -> String {
    let file = aarch64::regs::reg_file(Default::default());
    let info = file.class(field.class());
    let letters =
        if info.bank == Bank::INT { ["", "", "W", "X", ""] } else { ["B", "H", "S", "D", "Q"] };
    let letter = letters[info.lane_bytes.ilog2() as usize];
    if info.lanes == 1 { letter.into() } else { format!("Tuple<{letter}, {}>", info.lanes) }
}

fn named_inputs(opcode: Opcode) -> impl Iterator<Item = (&'static str, RegField)> {
    let base = opcode.desc().memory().and_then(|effect| effect.base).map(usize::from);
    let mut letters = ["a", "b", "c", "d"].into_iter();
    let read = opcode.desc().regs().iter().enumerate().filter(|(_, field)| field.access().reads());
    read.map(move |(position, &field)| match base {
        Some(base) if position == base => ("base", field),
        Some(base) if position > base => ("index", field),
        _ => (letters.next().expect("an instruction has at most four registers"), field),
    })
}

fn imm_name(opcode: Opcode, index: usize) -> String {
    use AddrMode::{Index, IndexSxtw, IndexUxtw};
    let (desc, imms) = (opcode.desc(), opcode.desc().imms());
    let numbers = imms.iter().filter(|field| field.kind() == ImmKind::Int).count();
    match (imms[index].kind(), desc.memory().map(|effect| effect.mode)) {
        (ImmKind::Int, Some(Index | IndexUxtw | IndexSxtw)) => "shift".into(),
        (ImmKind::Int, Some(AddrMode::Base)) => "lane".into(),
        (ImmKind::Int, Some(_)) => "offset".into(),
        (ImmKind::Int, None) if numbers > 1 => format!("imm{index}"),
        (ImmKind::Int | ImmKind::Float, _) => "imm".into(),
        (ImmKind::SystemRegister, _) => "register".into(),
        (kind, _) => format!("{kind:?}").to_lowercase(),
    }
}

/// The instruction in assembly, with a register of its own in each field.
fn example(opcode: Opcode) -> String {
    let (desc, mut next) = (opcode.desc(), 0);
    let regs = Vec::from_iter(desc.regs().iter().map(|field| {
        next += field.view().regs;
        PReg::new(field.view().bank(), next - field.view().regs)
    }));
    let imms = Vec::from_iter(desc.imms().iter().filter_map(|field| field.values().take(2).last()));
    let inst = MachineInst::new(opcode, &regs, &imms).expect("each field is given");
    inst.display_with_target(Syntax::Gnu, "target", 0).to_string()
}
