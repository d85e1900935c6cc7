//! The routes of reflect's browser.

mod changing;
mod reading;

use super::*;

const NOW: &str = "2026-07-01T00:00:00Z";

fn with_notes(ids: &[&str]) -> (World, Server) {
    let mut world = World::new();
    world.set_clock(NOW);
    for id in ids {
        plain_note(&world, id, &format!("confidence: high\ncreated: {NOW}"));
    }
    let server = Server::start(&world);
    (world, server)
}
