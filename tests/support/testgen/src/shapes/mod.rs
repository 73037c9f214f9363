//! Functions on which an allocator's time or memory may grow faster than their size.

mod ends;
mod exits;
mod flow;
mod long_lived;
mod reported;
mod straight;

use regsplit_machine_ir::Function;

pub use self::exits::{Exit, many_exits};

/// A family of AArch64 functions that differ only in size.
///
/// ```
/// let shape = regsplit_testgen::Shape::named("diamond_row").unwrap();
/// assert!(shape.build(10_000).inst_count() >= 10_000);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    name: &'static str,
    build: fn(usize) -> Function,
}

macro_rules! shapes {
    ($($module:ident::$build:ident),* $(,)?) => {
        &[$(Shape { name: stringify!($build), build: $module::$build }),*]
    };
}

impl Shape {
    /// Every shape.
    pub const ALL: &[Self] = shapes![
        reported::alternating_arguments,
        reported::diamond_row,
        reported::one_value_read_everywhere,
        reported::scattered_constants,
        reported::interpreter,
        reported::interpreter_without_ssa,
        reported::interpreter_with_one_dispatch,
        reported::argument_read_by_calls,
        straight::everything_live_at_once,
        straight::sliding_window,
        straight::values_across_calls,
        straight::copies_of_one_value,
        straight::chain_of_ties,
        straight::crowded_tuples,
        straight::debug_values,
        straight::everything_live_in_reverse,
        straight::everything_live_across_calls,
        straight::crowded_operands,
        straight::long_lived_constants,
        straight::repeatable_loads,
        flow::ordinary,
        flow::values_across_diamonds,
        flow::deep_loop_nest,
        flow::wide_switch,
        flow::wide_edge,
        flow::one_variable_redefined,
        flow::irreducible_ladder,
        flow::reversed_layout,
        flow::everything_live_across_blocks,
        flow::everything_live_across_returns,
        flow::variable_in_a_deep_nest,
        flow::parameters_passed_along,
        flow::row_of_loops,
        exits::exits_by_branch,
        exits::exits_by_edge_block,
        exits::exits_by_cold_block,
        exits::exits_by_exception,
        exits::exits_from_one_value,
        exits::exits_with_many_locals,
        exits::cold_exits_with_many_locals,
        exits::catches_with_many_locals,
        exits::exits_with_ever_more_locals,
        long_lived::variables_across_blocks,
        long_lived::variables_around_a_loop,
        long_lived::variables_across_returns,
        long_lived::parameters_across_returns,
        long_lived::terminator_results_across_returns,
        long_lived::values_around_a_side_entry,
        long_lived::values_through_a_deep_nest,
        long_lived::values_from_each_level_of_a_nest,
        long_lived::variables_past_slow_paths,
        long_lived::variables_past_many_latches,
        long_lived::repeatable_loads_across_stores,
        long_lived::repeatable_loads_across_regions,
        long_lived::repeatable_loads_across_offsets,
    ];

    /// The shape called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|shape| shape.name == name)
    }

    /// The shape's name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The function with about `insts` instructions, or fewer if each edge has hundreds of
    /// arguments.
    pub fn build(self, insts: usize) -> Function {
        (self.build)(insts)
    }

    /// What [`build`](Self::build) takes to give a function whose [`Function::size`] is about
    /// `size`: its instructions, operands and block arguments together.
    pub fn insts_for_size(self, size: usize) -> usize {
        // Size is linear in the instructions, so two samples give the line.
        let [few, many] = [1024, 9216];
        let [small, large] = [few, many].map(|insts| self.build(insts).size());
        (few * large + size * (many - few)).saturating_sub(many * small) / (large - small)
    }
}
