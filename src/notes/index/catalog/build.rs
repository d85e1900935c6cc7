//! Serializes a catalog from the cards of an index.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::{
    CatalogEntry, CatalogGroup, CatalogHeader, ENTRIES_PER_BLOCK, NoteNumber, Posting, block_of,
};
use crate::guard::Guard;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::{Index, signature};
use crate::sys::blocks::BlockWriter;

/// BM25's two constants: k1 (how soon a term's repeats stop counting) and b (how much a note's
/// length counts).
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;

/// The target size of a block of postings. Recall for a prompt reads the whole table of blocks, and
/// one block for each of its terms.
const POSTINGS_PER_BLOCK: usize = 512;
const MAX_POSTING_BLOCKS: usize = 2048;

pub fn build(index: &Index) -> Result<Vec<u8>> {
    let (groups, cards) = grouped(index.cards());
    let postings = postings(&cards);
    let mut writer = BlockWriter::default();
    writer.add_value(&signature(index.root()))?;
    writer.add_value(&CatalogHeader {
        fingerprint: index.fingerprint(),
        is_complete: index.is_complete(),
        groups,
        exceptions: pairs(&cards, Standing::Live, |card| index.overridden_by(card)),
        merges: pairs(&cards, Standing::Merged, |card| Some(index.survivor(card))),
        posting_blocks: postings.len(),
    })?;
    writer.add_value(&Vec::from_iter(cards.iter().map(|card| card.gist_key)))?;
    writer.add_value(&guards(&cards))?;
    for block in cards.chunks(ENTRIES_PER_BLOCK) {
        writer.add_value(&Vec::from_iter(block.iter().map(|card| entry(card))))?;
    }
    for block in postings {
        writer.add(block.as_flattened());
    }
    Ok(writer.finish())
}

/// Groups the cards, and returns the groups and the cards in catalog order. The order is
/// deterministic.
fn grouped(cards: &[Card]) -> (Vec<CatalogGroup>, Vec<&Card>) {
    let mut by_group = BTreeMap::<_, Vec<&Card>>::new();
    for card in cards {
        let group = (card.standing, card.has_rule, card.project.as_ref());
        by_group.entry(group).or_default().push(card);
    }
    let mut groups = Vec::new();
    let mut ordered = Vec::with_capacity(cards.len());
    for ((standing, has_rule, project), mut members) in by_group {
        members.sort_unstable_by_key(|card| &card.file);
        let first = ordered.len() as NoteNumber;
        ordered.extend(members);
        groups.push(CatalogGroup {
            project: project.cloned(),
            standing,
            has_rule,
            notes: first..ordered.len() as NoteNumber,
        });
    }
    (groups, ordered)
}

fn entry(card: &Card) -> CatalogEntry {
    CatalogEntry {
        id: card.id.clone(),
        file: card.file.clone(),
        rule_key: card.rule_key,
        is_global: card.project.is_none(),
        pinned: card.pinned,
        is_persons: card.is_persons,
        speculative: card.speculative,
        proofs: card.proofs,
        confidence: card.confidence,
        updated: card.updated,
    }
}

fn guards<'a>(cards: &[&'a Card]) -> Vec<(NoteNumber, &'a Guard)> {
    let mut guards = Vec::new();
    for (card, number) in cards.iter().zip(0..) {
        if card.standing == Standing::Live
            && let Some(guard) = card.guard()
        {
            guards.push((number, guard));
        }
    }
    guards
}

/// Returns the pair of catalog numbers for each note of this status that `other_of` maps to another
/// note.
fn pairs<'a>(
    cards: &[&'a Card],
    standing: Standing,
    other_of: impl Fn(&'a Card) -> Option<&'a Card>,
) -> Vec<(NoteNumber, NoteNumber)> {
    let mut pairs = Vec::new();
    for (card, number) in cards.iter().zip(0..) {
        if card.standing == standing
            && let Some(other) = other_of(card)
        {
            pairs.push((number, &other.id));
        }
    }
    if pairs.is_empty() {
        return Vec::new();
    }
    let numbers: HashMap<_, NoteNumber> = cards.iter().map(|card| &card.id).zip(0..).collect();
    let with_number = |(note, other)| Some((note, *numbers.get(other)?));
    pairs.into_iter().filter_map(with_number).collect()
}

/// Builds the blocks of postings. A weight is the part of BM25 that does not depend on the query.
fn postings(cards: &[&Card]) -> Vec<Vec<Posting>> {
    let total: usize = cards.iter().map(|card| card.terms().len()).sum();
    let mean_length = total as f32 / cards.len() as f32;
    let block_count = (total / POSTINGS_PER_BLOCK).clamp(1, MAX_POSTING_BLOCKS);
    let mut blocks = vec![Vec::new(); block_count];
    for (number, card) in cards.iter().enumerate() {
        let length = card.terms().len() as f32;
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / mean_length);
        let [e, f, g, h] = (number as NoteNumber).to_le_bytes();
        for (term, count) in card.terms() {
            let count = f32::from(count);
            let weight = count * (SATURATION + 1.0) / (count + damping);
            let hundredths = (weight * 100.0).ceil() as u8;
            let [a, b, c, d] = term.to_le_bytes();
            blocks[block_of(term, block_count)].push([a, b, c, d, e, f, g, h, hundredths]);
        }
    }
    blocks
}
