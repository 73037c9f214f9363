//! The graph as text, and as a picture.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::editable::{BlockId, Body, FreezeError, Module, Symbol};
use regsplit_machine_ir::text;

use crate::values::{Origins, Renamer, Simplifier};
use crate::{AccessId, AccessKind, Aliases, Analyses, Flow, MemorySsa, Walker, values};

/// A function's instructions with their memory accesses.
///
/// ```text
/// head:
///     ; 1 = phi(entry: live_on_entry, head: 2)
///     ; use(1), clobber live_on_entry
///     %v = ldr_x %p, 0
///     ; 2 = def(1), clobber 1
///     str_x %v, %p, 8
/// ```
#[derive(Clone, Debug)]
pub struct Listing {
    name: String,
    /// The lines of each block, and where its edges lead.
    blocks: Vec<(BlockId, String, Vec<BlockId>)>,
}

impl Listing {
    /// Lists the function `symbol`, with its values in SSA form as the passes see them, and each
    /// access's clobber if `with_clobbers`.
    ///
    /// # Errors
    /// If the function is not valid.
    ///
    /// # Panics
    /// If `symbol` is no function of `module`.
    pub fn new(module: &Module, symbol: Symbol, with_clobbers: bool) -> Result<Self, FreezeError> {
        let mut body = module.body(symbol).expect("the symbol is a function").clone();
        body.clone().freeze()?;
        body.remove_unreachable_blocks();
        let flow = Flow::new(&body);
        if values::can_normalize(&body) {
            let mut origins = Origins::default();
            origins.compute(&body, &flow);
            Renamer::default().run(&mut body, &flow, &mut origins);
            Simplifier::default().run(&mut body, &flow, &mut origins);
        }
        let (ssa, aliases) = (MemorySsa::new(&body), Aliases::new(&body, &flow, module));
        let (view, mut walker) =
            (Analyses { ssa: &ssa, flow: &flow, aliases: &aliases }, Walker::default());
        walker.optimize_uses(view);

        let parts = text::print_parts(module, &body);
        let (names, mut insts) = (Names::new(&body, &ssa, &parts.labels), parts.insts.iter());
        let mut blocks = Vec::new();
        for (block, label) in body.blocks().zip(&parts.labels) {
            let mut lines = format!("{label}:\n");
            lines.extend(ssa.phi(block).map(|phi| names.comment(&ssa, phi, None)));
            for (inst, text) in body.insts(block).zip(&mut insts) {
                if let Some(access) = ssa.access(inst) {
                    let clobber = with_clobbers.then(|| walker.clobber(view, access));
                    lines += &names.comment(&ssa, access, clobber);
                }
                lines += &format!("    {text}\n");
            }
            blocks.push((block, lines, body.edges(block).iter().map(|edge| edge.target).collect()));
        }
        Ok(Self { name: module.name(symbol).into(), blocks })
    }

    /// The same text as a Graphviz graph, with a box for each block.
    pub fn graphviz(&self) -> impl Display {
        fmt::from_fn(|f| {
            writeln!(f, "digraph \"{}\" {{", escape(&self.name))?;
            writeln!(f, "  node [shape=box, fontname=monospace];")?;
            for (block, lines, targets) in &self.blocks {
                writeln!(f, "  {block} [label=\"{}\"];", escape(lines))?;
                targets.iter().try_for_each(|target| writeln!(f, "  {block} -> {target};"))?;
            }
            writeln!(f, "}}")
        })
    }
}

impl Display for Listing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "function @{} {{", self.name.escape_debug())?;
        self.blocks.iter().try_for_each(|block| f.write_str(&block.1))?;
        writeln!(f, "}}")
    }
}

/// Text for a quoted string of Graphviz, with its lines flush left.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l")
}

/// What the comments call versions and blocks.
#[derive(Default)]
struct Names<'a> {
    /// Versions are numbered from 1 in layout order.
    versions: SecondaryMap<AccessId, u32>,
    labels: SecondaryMap<BlockId, &'a str>,
}

impl<'a> Names<'a> {
    fn new(body: &Body, ssa: &MemorySsa, labels: &'a [String]) -> Self {
        let mut names = Self::default();
        for (block, label) in body.blocks().zip(labels) {
            names.labels[block] = label.split_once('(').map_or(label, |(name, _)| name);
        }
        let accesses = body.blocks().flat_map(|block| {
            ssa.phi(block).into_iter().chain(ssa.accesses(block).filter(|&it| ssa.is_def(it)))
        });
        accesses.zip(1..).for_each(|(version, number)| names.versions[version] = number);
        names
    }

    fn version(&self, version: AccessId) -> String {
        match self.versions[version] {
            0 => "live_on_entry".into(),
            number => number.to_string(),
        }
    }

    fn comment(&self, ssa: &MemorySsa, access: AccessId, clobber: Option<AccessId>) -> String {
        let (own, defining) = (self.version(access), self.version(ssa.defining(access)));
        let text = match ssa.kind(access) {
            AccessKind::Use(_) => format!("use({defining})"),
            AccessKind::Def(_) => format!("{own} = def({defining})"),
            AccessKind::Phi | AccessKind::LiveOnEntry => {
                let operands = ssa.incoming(access).map(|(pred, version)| {
                    let label = pred.map_or("caller", |block| self.labels[block]);
                    format!("{label}: {}", self.version(version))
                });
                format!("{own} = phi({})", Vec::from_iter(operands).join(", "))
            }
        };
        let clobber = clobber.map(|version| format!(", clobber {}", self.version(version)));
        format!("    ; {text}{}\n", clobber.unwrap_or_default())
    }
}
