//! Translates a cut graph into the operations of the split editor.

use regsplit_liveness::{CfgInfo, SlotIndex};
use regsplit_split::{Piece, SplitAnalysis, SplitEditor};

use super::graph::{Endpoint, Graph, Link};

/// Writes the script for a graph whose nodes and links have their pieces. It goes in program order,
/// which spares the editor a sort.
pub(super) fn write(
    cfg: CfgInfo,
    analysis: &SplitAnalysis,
    graph: &Graph,
    piece_count: usize,
    editor: &mut SplitEditor,
) {
    (0..piece_count).for_each(|_| _ = editor.open_intv());
    let piece = |node: u32| graph.nodes[node as usize].piece;
    let (sites, mut links) = (analysis.sites(), graph.links.iter().peekable());
    let mut write_links = |editor: &mut SplitEditor, until: SlotIndex| {
        while let Some(link) = links.next_if(|link| link.end <= until) {
            write_link(cfg, analysis, link, graph.pieces_at(link), editor);
        }
    };
    for use_block in analysis.use_blocks() {
        let top = cfg.start(use_block.block);
        if use_block.live_in {
            write_links(editor, top);
            hold(editor, piece(graph.top(use_block.block)), top, top.next());
        }
        for index in use_block.sites.clone() {
            // Where the value goes on, the link decides who holds it while the instruction reads.
            let is_last = index + 1 == use_block.sites.end;
            let goes_on = if is_last { use_block.live_out } else { sites[index + 1].reads };
            let end = if goes_on { sites[index].first_exit() } else { sites[index].end };
            write_links(editor, sites[index].start);
            hold(editor, piece(graph.site_nodes[index]), sites[index].start, end);
        }
    }
    write_links(editor, SlotIndex::MAX);
}

#[inline]
fn write_link(
    cfg: CfgInfo,
    analysis: &SplitAnalysis,
    link: &Link,
    [from, to]: [Piece; 2],
    editor: &mut SplitEditor,
) {
    if matches!(link.ends, [Endpoint::Bundle, Endpoint::Bundle])
        && (from, to) == (link.piece, link.piece)
    {
        return hold(editor, from, link.start.prev(), link.end.next().next());
    }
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
