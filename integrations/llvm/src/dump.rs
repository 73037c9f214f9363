//! Writes a function as `.rir`, for `regsplit alloc`, `explain` and `reduce`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::{fs, io};

use cranelift_entity::EntityRef;
use regsplit_llvm::Lowering;
use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::editable::{Body, InstData, Module, Op, SourceLoc};
use regsplit_machine_ir::{Inst, text};

use crate::abi::{Names, Source};

/// Names the file by its contents, so that the order in which threads arrive does not matter.
pub(crate) fn write(folder: &Path, names: &Names, lowering: &Lowering) -> io::Result<()> {
    let mut module = Module::new(Abi::default());
    module.define(&String::from_utf8_lossy(names.function.get()), body(names, lowering));
    let text = text::print(&module);
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text);
    fs::create_dir_all(folder)?;
    fs::write(folder.join(format!("{}-{hash:016x}.rir", lowering.function().inst_count())), text)
}

/// The flat function, with LLVM's names for its values, blocks and opcodes.
fn body(names: &Names, lowering: &Lowering) -> Body {
    let mut body = Body::from(lowering.function());
    let file = String::from_utf8_lossy(names.file.get());
    body.source = (!file.is_empty()).then(|| file.into());
    for value in body.values() {
        let number = names.virtuals.get()[lowering.virtual_register(value).index()];
        body.set_value_name(value, &number.to_string());
    }
    for (id, number) in Vec::from_iter(body.blocks()).into_iter().zip(names.blocks.get()) {
        body[id].name = Some(format!("bb.{number}").into());
    }
    for (index, id) in Vec::from_iter(body.all_insts()).into_iter().enumerate() {
        let source = lowering.source(Inst::new(index));
        describe(&mut body[id], source.map(|inst| &names.insts.get()[inst]));
    }
    body
}

fn describe(data: &mut InstData, source: Option<&Source>) {
    let mut name = String::from("FALLTHROUGH");
    if let Some(&Source { ref opcode, ref callee, line, column }) = source {
        name = String::from_utf8_lossy(opcode.get()).into_owned();
        if !callee.get().is_empty() {
            name += &format!(" @{}", String::from_utf8_lossy(callee.get()));
        }
        data.loc = (line > 0).then_some(SourceLoc { line, column });
    }
    if let Op::Opaque(opaque) = &mut data.op {
        opaque.name = name.into();
    }
}
