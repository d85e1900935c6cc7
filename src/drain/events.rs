//! Works out which note events of a session to add to the event log. A session may be settled many
//! times, and each event is logged once.

use crate::notes::learn::revise::Applied;
use crate::session::record::events::{Events, NoteEvent};

/// Returns the note events that a settlement adds to the event log. `seen` comes from the session's
/// hooks, `applied` from the writer's answer, and `logged` is what the log already has.
pub fn to_log(seen: &Events, applied: Option<&Applied>, logged: &Events) -> Events {
    let mut all = seen.clone();
    all.add_all(logged);
    if let Some(applied) = applied {
        for (event, notes) in [
            (NoteEvent::Taught, &applied.taught),
            (NoteEvent::Repeated, &applied.changes.repeated),
            (NoteEvent::Reversed, &applied.changes.archived),
        ] {
            for note in notes {
                all.add(event, note);
            }
        }
    }
    for (event, note) in seen.each() {
        if event == NoteEvent::Reminded && !all.shows_failure_of(note) {
            all.add(NoteEvent::Heeded, note);
        }
    }
    let mut new = Events::default();
    for (event, note) in all.each() {
        if !logged.has(event, note) {
            new.add(event, note);
        }
    }
    new
}

#[cfg(test)]
mod tests {
    use super::NoteEvent::*;
    use super::*;
    use crate::ids::NoteId;

    #[test]
    fn each_event_is_logged_once_and_a_failure_is_never_heeded() {
        let note = NoteId("n".into());
        let events = |list: &[NoteEvent]| {
            let mut events = Events::default();
            list.iter().for_each(|event| events.add(*event, &note));
            events
        };
        let mut repeat = Applied::default();
        repeat.changes.repeated.push(note.clone());
        #[rustfmt::skip]
        let table: [(&[_], _, &[_], &[_]); 6] = [
            // seen                answer         logged               to log
            (&[Given],             None,          &[],                 &[Given]),
            (&[Given, Reminded],   None,          &[Given],            &[Reminded, Heeded]),
            (&[Reminded, Ignored], None,          &[],                 &[Reminded, Ignored]),
            (&[Reminded, Ignored], None,          &[Reminded, Heeded], &[Ignored]),
            (&[Reminded],          Some(&repeat), &[],                 &[Reminded, Repeated]),
            (&[Reminded],          None,          &[Repeated],         &[Reminded]),
        ];
        for (seen, answer, logged, expected) in table {
            assert_eq!(
                to_log(&events(seen), answer, &events(logged)),
                events(expected)
            );
        }
    }
}
