//! Finds the note that a person means by what they typed.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

use super::card::Card;
use super::index::Index;
use super::stem_of;
use crate::base::platform;

/// The one note that `name` fits best. If it fits several equally well, that is an error.
pub fn find<'a>(index: &'a Index, name: &str) -> Result<&'a Card> {
    let typed = name.trim();
    let lower = typed.to_lowercase();
    let bare = bare_name(&lower);
    let real_path = if typed.contains('/') {
        fs::canonicalize(platform::expand_home(typed)).ok()
    } else {
        None
    };

    // From the most exact way to name a note to the least.
    let ways: [&dyn Fn(&Card) -> bool; 5] = [
        &|card| card.id.0 == typed || card.file == typed,
        &|card| real_path.is_some() && fs::canonicalize(index.path(card)).ok() == real_path,
        &|card| bare_name(&card.id.0.to_lowercase()) == bare,
        &|card| bare_name(&card.own_id.to_lowercase()) == bare || file_ends_with(card, bare),
        &|card| !bare.is_empty() && card.id.0.to_lowercase().contains(bare),
    ];
    for fits in ways {
        let mut cards: Vec<_> = index.cards().iter().filter(|card| fits(card)).collect();
        cards.sort_by_key(|card| &card.id);
        match cards[..] {
            [] => {}
            [card] => return Ok(card),
            [first, second, ..] => {
                bail!(
                    "`{name}` fits {} notes, such as {} and {}",
                    cards.len(),
                    first.id,
                    second.id
                )
            }
        }
    }
    let file_name = bare.rsplit('/').next().unwrap_or_default();
    match index
        .broken()
        .iter()
        .find(|broken| stem_of(&broken.path).to_lowercase() == file_name)
    {
        Some(broken) => bail!("{}", broken.problem),
        None => bail!("no note is called `{name}`; see `reflect-drain notes list`"),
    }
}

/// A lower-cased id or file name, without the parts that people leave off.
fn bare_name(name: &str) -> &str {
    name.trim_end_matches(".md").trim_start_matches("lrn-")
}

/// Whether `bare` is the note's file name, with as many of its folders as were typed.
fn file_ends_with(card: &Card, bare: &str) -> bool {
    let file = card.file.to_lowercase();
    !bare.is_empty() && Path::new(file.trim_end_matches(".md")).ends_with(bare)
}
