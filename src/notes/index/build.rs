//! Builds a version of the index, in memory, from the cards of all notes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use rusqlite::Connection;
use strum::VariantArray;

use super::card::{Card, Standing};
use super::database::{
    self, Database, GUARDS, HEAD, IndexHead, LiveGuard, NoteGroup, NoteNumber, Posting, Table,
    VectorState,
};
use super::{Index, signature};
use crate::notes::search::meaning::Vector;
use crate::notes::search::meaning::folder::Stamp;
use crate::notes::search::meaning::gist::GistKey;
use crate::notes::search::terms::Term;

/// BM25's two constants: k1 (how soon a term's repeats stop counting) and b (how much a note's
/// length counts).
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;

/// Builds the database of `index`. Its notes get those of `vectors` that are for their gists.
pub fn build(
    index: &Index,
    vectors: &HashMap<GistKey, Vector>,
    model: Option<Stamp>,
) -> Result<Database> {
    let mut cards = Vec::from_iter(index.cards());
    cards.sort_unstable_by_key(|card| card.order());
    let number_of =
        |card: &Card| cards.partition_point(|it| it.order() < card.order()) as NoteNumber;
    let mut head = IndexHead {
        fingerprint: index.fingerprint(),
        is_complete: index.is_complete(),
        groups: groups(&cards),
        exceptions: Vec::new(),
        merges: Vec::new(),
        vectors: VectorState { model, missing: 0 },
    };
    for (filed, wider) in index.exceptions() {
        head.exceptions.push((filed.cloned(), number_of(wider)));
    }

    let connection = Connection::open_in_memory()?;
    connection.execute_batch("pragma journal_mode = off; begin")?;
    let mut inserts = Vec::new();
    for table in Table::VARIANTS {
        let columns = "key integer primary key, value blob, checksum integer";
        connection.execute_batch(&format!("create table {table} ({columns})"))?;
        inserts.push(connection.prepare(&format!("insert into {table} values (?, ?, ?)"))?);
    }
    let mut insert = |table: Table, key: u32, value: &[u8]| {
        inserts[table as usize].execute((key, value, database::checksum(table, key, value)))
    };

    let mut guards = Vec::new();
    for (card, number) in cards.iter().zip(0..) {
        let mut row = postcard::to_stdvec(card)?;
        row.extend(&card.packed_terms);
        insert(Table::Notes, number, &row)?;
        if let Some(key) = card.gist_key {
            match vectors.get(&key) {
                Some(vector) => {
                    _ = insert(
                        Table::Vectors,
                        number,
                        &[&key.to_le_bytes()[..], &vector.0].concat(),
                    )?
                }
                None => head.vectors.missing += 1,
            }
        }
        match card.standing {
            Standing::Live => guards.extend(card.guard().map(|guard| LiveGuard {
                number,
                note: card.id.clone(),
                guard: guard.clone(),
            })),
            Standing::Merged => head.merges.push((number, number_of(index.survivor(card)))),
            _ => {}
        }
    }
    for (term, postings) in postings(&cards, &head.merges) {
        insert(Table::Postings, term, postings.as_flattened())?;
    }
    insert(
        Table::Summary,
        HEAD,
        &postcard::to_stdvec(&(signature(index.root()), &head))?,
    )?;
    insert(Table::Summary, GUARDS, &postcard::to_stdvec(&guards)?)?;
    drop(inserts);
    connection.execute_batch("commit")?;
    Ok(Database::new(index.root(), connection, head))
}

/// Returns the groups of cards that are in the index's order.
fn groups(cards: &[&Card]) -> Vec<NoteGroup> {
    let mut groups = Vec::new();
    let mut first = 0;
    for members in cards.chunk_by(|a, b| a.order().0 == b.order().0) {
        let end = first + members.len() as NoteNumber;
        groups.push(NoteGroup {
            project: members[0].project.clone(),
            standing: members[0].standing,
            has_rule: members[0].has_rule,
            notes: first..end,
        });
        first = end;
    }
    groups
}

/// Returns each term's postings. A weight is the part of BM25 that does not depend on the query.
///
/// A note also gets the postings of the notes that were merged into it, so that it matches whatever
/// they matched.
fn postings(cards: &[&Card], merges: &[(NoteNumber, NoteNumber)]) -> BTreeMap<Term, Vec<Posting>> {
    let total: usize = cards.iter().map(|card| card.terms().len()).sum();
    let mean_length = total as f32 / cards.len() as f32;
    let weights = |note: NoteNumber| {
        let card = cards[note as usize];
        let length = card.terms().len() as f32;
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / mean_length);
        card.terms().map(move |(term, count)| {
            let count = f32::from(count);
            let weight = count * (SATURATION + 1.0) / (count + damping);
            (term, (weight * 100.0).ceil() as u8)
        })
    };
    let mut merged_into = HashMap::<NoteNumber, Vec<NoteNumber>>::new();
    for (merged, survivor) in merges {
        merged_into.entry(*survivor).or_default().push(*merged);
    }
    let mut postings = HashMap::<Term, Vec<Posting>>::new();
    for note in 0..cards.len() as NoteNumber {
        let mut terms = Vec::from_iter(weights(note));
        if let Some(merged) = merged_into.get(&note) {
            terms.extend(merged.iter().copied().flat_map(weights));
            terms.sort_unstable_by_key(|&(term, weight)| (term, Reverse(weight)));
            terms.dedup_by_key(|(term, _)| *term);
        }
        let [a, b, c, d] = note.to_le_bytes();
        for (term, hundredths) in terms {
            postings
                .entry(term)
                .or_default()
                .push([a, b, c, d, hundredths]);
        }
    }
    // SQLite fills its pages best in the order of the keys.
    postings.into_iter().collect()
}
