//! Finds the note that a person means by what they typed.

use anyhow::{Result, bail};

use super::card::Card;
use super::index::Index;
use super::stem_of;

/// The note with this id or file name, or the only one whose id holds this text.
pub fn find<'a>(index: &'a Index, name: &str) -> Result<&'a Card> {
    let lower = name.trim().to_lowercase();
    let bare = lower
        .trim_end_matches(".md")
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let is_named = |card: &&Card| {
        card.id.0.to_lowercase().trim_start_matches("lrn-") == bare.trim_start_matches("lrn-")
            || stem_of(card.file.as_ref()).to_lowercase() == bare
    };
    if let Some(card) = index
        .cards()
        .iter()
        .filter(is_named)
        .min_by_key(|card| (card.standing, &card.file))
    {
        return Ok(card);
    }
    let mut alike: Vec<_> = index
        .cards()
        .iter()
        .filter(|card| !bare.is_empty() && card.id.0.to_lowercase().contains(bare))
        .collect();
    alike.sort_by_key(|card| &card.id);
    match (
        &alike[..],
        index
            .broken()
            .iter()
            .find(|broken| stem_of(&broken.path).to_lowercase() == bare),
    ) {
        ([card], _) => Ok(card),
        ([], Some(broken)) => bail!("{}", broken.problem),
        ([], None) => bail!("no note is called `{name}`; see `reflect-drain notes list`"),
        ([first, second, ..], _) => {
            bail!(
                "`{name}` fits {} notes, such as {} and {}",
                alike.len(),
                first.id,
                second.id
            )
        }
    }
}
