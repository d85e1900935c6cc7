//! Resolves an id, partial id or path that the user typed to a note.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::card::Card;
use super::{BrokenNote, Index};
use crate::ids::NoteId;
use crate::notes::stem_of;
use crate::sys::platform;

/// Returns the note that `name` matches best. Fails if several match equally well.
pub fn find<'a>(index: &'a Index, name: &str) -> Result<&'a Card> {
    match look_up(index, name)? {
        NoteMatch::Note(card) => Ok(card),
        NoteMatch::Broken(broken) => bail!("{}", broken.problem),
    }
}

/// Returns the path of the note that `name` matches best, even if that note is damaged.
pub fn find_file(index: &Index, name: &str) -> Result<PathBuf> {
    Ok(match look_up(index, name)? {
        NoteMatch::Note(card) => index.path(card),
        NoteMatch::Broken(broken) => broken.path.clone(),
    })
}

enum NoteMatch<'a> {
    Note(&'a Card),
    Broken(&'a BrokenNote),
}

fn look_up<'a>(index: &'a Index, name: &str) -> Result<NoteMatch<'a>> {
    let typed = name.trim();
    let lower = typed.to_lowercase();
    let bare = bare_name(&lower);
    let real_path = if typed.contains('/') {
        fs::canonicalize(platform::expand_home(typed)).ok()
    } else {
        None
    };

    // An exact match on a damaged note's name wins over a partial match on another note's.
    let is_its_name = |note: &&BrokenNote| stem_of(&note.path).to_lowercase() == bare;
    if let Some(broken) = index.broken().iter().find(is_its_name)
        && !index.cards().iter().any(|card| card.id.0 == typed)
    {
        return Ok(NoteMatch::Broken(broken));
    }

    // The usual ways to name a note are looked up, so that naming thousands is not quadratic.
    let with_id = |id| index.get(&NoteId(id));
    let usual = with_id(typed.to_owned())
        .or_else(|| {
            real_path
                .as_ref()
                .and_then(|_| index.card_at_path(&platform::resolve_user_path(typed.as_ref())))
        })
        .or_else(|| with_id(NoteId::of_stem(bare).0).filter(|_| with_id(bare.to_owned()).is_none()))
        .or_else(|| index.with_short_id(&lower));
    if let Some(card) = usual {
        return Ok(NoteMatch::Note(card));
    }

    // The other matchers, from most to least exact.
    let ways: [&dyn Fn(&Card) -> bool; 5] = [
        &|card| real_path.is_some() && fs::canonicalize(index.path(card)).ok() == real_path,
        &|card| bare_name(&card.id.0.to_lowercase()) == bare,
        &|card| bare_name(&card.own_id.to_lowercase()) == bare || file_ends_with(card, bare),
        &|card| {
            lower.starts_with(NoteId::PREFIX) && !bare.is_empty() && card.id.0.starts_with(&lower)
        },
        &|card| !bare.is_empty() && card.id.0.to_lowercase().contains(bare),
    ];
    for fits in ways {
        let mut cards: Vec<_> = index.cards().iter().filter(|card| fits(card)).collect();
        cards.sort_by_key(|card| &card.id);
        match cards[..] {
            [] => {}
            [card] => return Ok(NoteMatch::Note(card)),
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
    let mut broken: Vec<_> = index.broken().iter().collect();
    broken.retain(|note| {
        let has_the_path = real_path.is_some() && fs::canonicalize(&note.path).ok() == real_path;
        has_the_path || (!bare.is_empty() && stem_of(&note.path).to_lowercase().contains(bare))
    });
    match broken[..] {
        [] => bail!("no note is called `{name}`; see `reflect-drain notes list`"),
        [only] => Ok(NoteMatch::Broken(only)),
        _ => bail!("`{name}` fits several damaged notes; give the path of one"),
    }
}

/// Strips the id prefix and `.md`, which users leave off, from a lower-cased id or file name.
fn bare_name(name: &str) -> &str {
    name.trim_end_matches(".md")
        .trim_start_matches(NoteId::PREFIX)
}

/// Whether `bare` is the note's file name, with as many of its folders as were typed.
fn file_ends_with(card: &Card, bare: &str) -> bool {
    let file = card.file.to_lowercase();
    !bare.is_empty() && Path::new(file.trim_end_matches(".md")).ends_with(bare)
}
