//! Translates a cut graph into the operations of the split editor.

use regsplit_liveness::{CfgInfo, SlotIndex};
use regsplit_split::{Piece, SplitAnalysis, SplitEditor};

use super::graph::{Endpoint, Graph, Link};

/// Writes the script for a graph whose nodes and links have their pieces.
pub(super) fn write(
    cfg: CfgInfo,
    analysis: &SplitAnalysis,
    graph: &Graph,
    piece_count: usize,
    editor: &mut SplitEditor,
) {
    (0..piece_count).for_each(|_| _ = editor.open_intv());
    let piece = |node: u32| graph.nodes[node as usize].piece;
    let sites = analysis.sites();
    for use_block in analysis.use_blocks() {
        let (block, [top, _]) = (use_block.block, graph.borders(use_block.block));
        hold(editor, piece(top), cfg.start(block), cfg.start(block).next());
        for index in use_block.sites.clone() {
            // Where the value goes on, the link decides who holds it while the instruction reads.
            let is_last = index + 1 == use_block.sites.end;
            let goes_on = if is_last { use_block.live_out } else { sites[index + 1].reads };
            let end = if goes_on { sites[index].first_exit() } else { sites[index].end };
            hold(editor, piece(graph.site_nodes[index]), sites[index].start, end);
        }
    }
    for link in &graph.links {
        write_link(cfg, analysis, link, graph.pieces_at(link), editor);
    }
}

#[inline]
fn write_link(
    cfg: CfgInfo,
    analysis: &SplitAnalysis,
    link: &Link,
    [from, to]: [Piece; 2],
    editor: &mut SplitEditor,
) {
    let middle = if link.start == link.end { to } else { link.piece };
    match link.ends[0] {
        Endpoint::Bundle => hold(editor, from, cfg.start(link.block), link.start),
        Endpoint::Site(site) => {
            let end = analysis.sites()[site as usize].end;
            if end > link.start && from != middle && from != Piece::COMPLEMENT {
                editor.select_intv(from);
                editor.overlap_intv(link.start, end);
            }
        }
    }
    pass(editor, from, middle, link.start);
    hold(editor, middle, link.start, link.end);
    pass(editor, middle, to, link.end);
    if let Endpoint::Bundle = link.ends[1] {
        hold(editor, to, link.end, cfg.end(link.block));
    }
}

#[inline]
fn hold(editor: &mut SplitEditor, piece: Piece, start: SlotIndex, end: SlotIndex) {
    if piece != Piece::COMPLEMENT {
        editor.select_intv(piece);
        editor.use_intv(start, end);
    }
}

#[inline]
fn pass(editor: &mut SplitEditor, from: Piece, to: Piece, at: SlotIndex) {
    if to == Piece::COMPLEMENT && from != to {
        editor.leave_intv_at(at);
    } else if from != to {
        editor.select_intv(to);
        editor.enter_intv_at(at);
    }
}
