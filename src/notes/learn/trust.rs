//! Decides whether a proposed change is applied, held or dropped. A note instructs every later
//! session, so a wrong one costs more than a missed one. Every change goes through [`decide`],
//! whoever proposes it.

use strum::Display;

use super::quote::Speaker;
use crate::config::Review;

/// Who proposes a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proposer {
    Person,
    /// A writer, from a session.
    Session,
    /// An import, or `notes tidy`.
    Other,
}

/// A proposed change, reduced to the facts that the trust decision needs.
#[derive(Clone, Copy, Debug)]
pub enum Proposed {
    Note(NewNote),
    Proof {
        speaker: Speaker,
        /// The session had been given the note.
        was_given: bool,
        /// The action gave a quote, or is one that should have, such as a CREATE.
        claims_a_quote: bool,
    },
    /// A remark that may be a rule. No agent is given it.
    Candidate(Speaker),
    /// New words for a note's rule. `NewNote` has the facts about those words. If they may say the
    /// opposite of the old ones, they are judged as a reversal too.
    Rewording(Revising, NewNote, Option<Reversal>),
    Reversal(Revising, Reversal),
    /// A guard that mentions or reminds. No proposal can make one block.
    Guard(NewGuard),
}

/// The facts about the words that would change or reverse a note.
#[derive(Clone, Copy, Debug, Default)]
pub struct Revising {
    pub speaker: Speaker,
    /// The session is older than the note's last teaching.
    pub is_older: bool,
    /// The user said that this is an exception for once.
    pub is_for_once: bool,
    /// The user wrote or edited the note's rule.
    pub is_users_note: bool,
}

/// The further facts about a proposed reversal.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reversal {
    /// The reversal would remove the note from other projects too.
    pub is_everywhere: bool,
    /// The note has a blocking guard, which only the user may remove.
    pub is_blocking: bool,
    pub is_pinned: bool,
    pub was_taught_again: bool,
}

/// The facts about a proposed guard that the trust decision needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct NewGuard {
    pub matches_everything: bool,
    /// The guard only mentions, or its trigger matches in the proposing session.
    pub matches_session_call: bool,
    /// The user removed the note's previous guard.
    pub was_removed: bool,
    /// The quote is not the user's. Only a new note's mention needs no such quote.
    pub lacks_user_quote: bool,
    /// The session is older than the note's last teaching.
    pub is_older: bool,
    /// The note has a guard that the user wrote or edited.
    pub changes_users_guard: bool,
    /// The note's guard would no longer fire at some call that it fires at now.
    pub narrows: bool,
    /// The guard's note is held, so the user will review the two together.
    pub is_note_held: bool,
}

/// The facts about a proposed note that the trust decision needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct NewNote {
    pub speaker: Speaker,
    /// The rule has a URL that is not in the session, or a path that is not in the repository either.
    pub has_unseen_mention: bool,
    /// The rule prescribes a command that the session did not run. It matters only for the agent's words.
    pub has_unrun_command: bool,
    pub is_too_long: bool,
    /// The note is meant for one project, but the session's project is unknown.
    pub lacks_its_project: bool,
    /// The note is global, or its rule has a URL or a piped command.
    pub is_far_reaching: bool,
    pub past: RuleHistory,
}

/// Whether the same rule has been retired or reversed. "Earlier" and "later" are relative to the
/// quote that proposes it now. Where several apply, the last variant wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleHistory {
    #[default]
    None,
    RetiredEarlier,
    /// The user later retired a rule that may be this one in other words.
    SimilarRetiredLater,
    ReversedLater,
    RetiredLater,
}

/// Whether a proposed change is applied, held for review or dropped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Use,
    Hold(DistrustReason),
    Drop(DistrustReason),
}

/// Why a change is held or dropped. `Display` gives the text that the user sees.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
pub enum DistrustReason {
    #[strum(to_string = "its quote is not in the session")]
    NoQuote,
    #[strum(to_string = "its rule names a path or a URL that the session does not")]
    UnseenName,
    #[strum(to_string = "only the agent said it, and the session did not run its command")]
    UnrunCommand,
    #[strum(to_string = "its rule is too long to go into use unread")]
    TooLong,
    #[strum(to_string = "its session's project is not known, so it would hold for every project")]
    NoProject,
    #[strum(to_string = "only the agent said it, and it is global or has a URL or a pipe")]
    AgentReachesFar,
    #[strum(to_string = "it has no quote of yours")]
    NotThePersons,
    #[strum(to_string = "its session is older than the note")]
    OlderSession,
    #[strum(to_string = "it would hold for every project")]
    Everywhere,
    #[strum(to_string = "it repeats a note which was retired")]
    Retired,
    #[strum(to_string = "it resembles a note which was retired after this session")]
    LikeRetired,
    #[strum(to_string = "it repeats a note which a later session reversed")]
    Reversed,
    #[strum(to_string = "the agent only repeats a note that it was given")]
    Echo,
    #[strum(to_string = "`review` is set to all")]
    ReviewAll,
    #[strum(
        to_string = "what is imported, tidied or proposed by an agent or a teammate always waits for you"
    )]
    NoSession,
    #[strum(to_string = "it would match every edit")]
    MatchesEverything,
    #[strum(to_string = "no call in its session matches it")]
    UnseenCall,
    #[strum(to_string = "you took this note's guard off")]
    GuardRemoved,
    #[strum(to_string = "it would change a guard of yours")]
    ChangesUsersGuard,
    #[strum(to_string = "it would narrow the note's guard")]
    NarrowsGuard,
    #[strum(to_string = "it would lift a block of yours")]
    LiftsBlock,
    #[strum(to_string = "it sounds like an exception for once")]
    ForOnce,
    #[strum(to_string = "it goes against a rule that you wrote")]
    ReversesUsersRule,
    #[strum(to_string = "it would replace words that you wrote")]
    ReplacesUsersWords,
    #[strum(to_string = "it goes against a pinned rule")]
    Pinned,
    #[strum(to_string = "it goes against a rule that was taught more than once")]
    TaughtAgain,
}

pub fn decide(source: Proposer, proposed: Proposed, review: Review) -> Decision {
    if source == Proposer::Person {
        return Decision::Use;
    }
    if let Some(doubt) = reason_to_drop(proposed, review) {
        return Decision::Drop(doubt);
    }
    if source == Proposer::Other {
        return Decision::Hold(DistrustReason::NoSession);
    }
    let is_about_a_guard = match proposed {
        Proposed::Guard(_) => true,
        Proposed::Reversal(_, reversal) | Proposed::Rewording(.., Some(reversal)) => {
            reversal.is_blocking
        }
        _ => false,
    };
    let changes_what_agents_get = match proposed {
        Proposed::Note(_) | Proposed::Rewording(..) | Proposed::Reversal(..) => true,
        Proposed::Proof { .. } | Proposed::Candidate(_) => false,
        Proposed::Guard(guard) => !guard.is_note_held,
    };
    match (review, reason_to_hold(proposed)) {
        (Review::None, Some(doubt)) if is_about_a_guard => Decision::Hold(doubt),
        (Review::None, _) => Decision::Use,
        (Review::Unverified | Review::All, Some(doubt)) => Decision::Hold(doubt),
        (Review::All, None) if changes_what_agents_get => Decision::Hold(DistrustReason::ReviewAll),
        (Review::Unverified | Review::All, None) => Decision::Use,
    }
}

fn reason_to_drop(proposed: Proposed, review: Review) -> Option<DistrustReason> {
    match proposed {
        Proposed::Note(note) => match note.past {
            RuleHistory::RetiredLater => Some(DistrustReason::Retired),
            RuleHistory::ReversedLater => Some(DistrustReason::Reversed),
            // With review off the note cannot be held, and it must not undo the user's later
            // retirement.
            RuleHistory::SimilarRetiredLater if review == Review::None => {
                Some(DistrustReason::LikeRetired)
            }
            RuleHistory::None | RuleHistory::RetiredEarlier | RuleHistory::SimilarRetiredLater => {
                None
            }
        },
        Proposed::Proof {
            speaker,
            was_given,
            claims_a_quote,
        } => {
            if was_given && speaker != Speaker::Person {
                Some(DistrustReason::Echo)
            } else if claims_a_quote && speaker == Speaker::Nobody && review != Review::None {
                Some(DistrustReason::NoQuote)
            } else {
                None
            }
        }
        Proposed::Candidate(speaker) => {
            (speaker == Speaker::Nobody).then_some(DistrustReason::NoQuote)
        }
        Proposed::Rewording(_, note, _) if note.past >= RuleHistory::ReversedLater => {
            reason_to_drop(Proposed::Note(note), review)
        }
        // With review off these cannot be held, and they must not change a rule.
        Proposed::Rewording(words, ..) | Proposed::Reversal(words, _) => match review {
            Review::None if words.is_older => Some(DistrustReason::OlderSession),
            Review::None if words.is_for_once => Some(DistrustReason::ForOnce),
            _ => None,
        },
        Proposed::Guard(guard) => guard
            .matches_everything
            .then_some(DistrustReason::MatchesEverything),
    }
}

/// Returns the reason to hold a change for review, if any. The first match wins.
fn reason_to_hold(proposed: Proposed) -> Option<DistrustReason> {
    use Proposed::{Candidate, Guard, Note, Proof, Reversal, Rewording};
    match proposed {
        Note(note) if note.past == RuleHistory::RetiredEarlier => Some(DistrustReason::Retired),
        Note(note) if note.past == RuleHistory::SimilarRetiredLater => {
            Some(DistrustReason::LikeRetired)
        }
        Note(note) if note.speaker == Speaker::Nobody => Some(DistrustReason::NoQuote),
        Note(note) if note.has_unseen_mention => Some(DistrustReason::UnseenName),
        Note(note) if note.lacks_its_project => Some(DistrustReason::NoProject),
        Note(note) if note.is_too_long => Some(DistrustReason::TooLong),
        Note(note) if note.is_far_reaching && note.speaker == Speaker::Agent => {
            Some(DistrustReason::AgentReachesFar)
        }
        Note(note) if note.has_unrun_command && note.speaker == Speaker::Agent => {
            Some(DistrustReason::UnrunCommand)
        }
        Reversal(_, it) if it.is_blocking => Some(DistrustReason::LiftsBlock),
        Reversal(words, _) | Rewording(words, ..) if words.is_older => {
            Some(DistrustReason::OlderSession)
        }
        Reversal(words, _) | Rewording(words, ..) if words.speaker != Speaker::Person => {
            Some(DistrustReason::NotThePersons)
        }
        Reversal(words, _) | Rewording(words, ..) if words.is_for_once => {
            Some(DistrustReason::ForOnce)
        }
        Reversal(_, it) if it.is_everywhere => Some(DistrustReason::Everywhere),
        Reversal(words, _) if words.is_users_note => Some(DistrustReason::ReversesUsersRule),
        Reversal(_, it) if it.is_pinned => Some(DistrustReason::Pinned),
        Reversal(_, it) if it.was_taught_again => Some(DistrustReason::TaughtAgain),
        Rewording(words, ..) if words.is_users_note => Some(DistrustReason::ReplacesUsersWords),
        Rewording(words, note, reversal) => reversal
            .and_then(|reversal| reason_to_hold(Reversal(words, reversal)))
            .or_else(|| reason_to_hold(Note(note))),
        Guard(guard) if guard.was_removed => Some(DistrustReason::GuardRemoved),
        Guard(guard) if guard.changes_users_guard => Some(DistrustReason::ChangesUsersGuard),
        Guard(guard) if guard.narrows => Some(DistrustReason::NarrowsGuard),
        Guard(guard) if guard.is_older => Some(DistrustReason::OlderSession),
        Guard(guard) if !guard.matches_session_call => Some(DistrustReason::UnseenCall),
        Guard(guard) if guard.lacks_user_quote => Some(DistrustReason::NotThePersons),
        Note(_) | Proof { .. } | Candidate(_) | Reversal(..) | Guard(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Drop, Hold, Use};
    use super::DistrustReason::*;
    use super::Speaker::{Agent, Nobody, Person};
    use super::*;

    fn note(speaker: Speaker, change: fn(&mut NewNote)) -> Proposed {
        let mut note = NewNote {
            speaker,
            ..NewNote::default()
        };
        change(&mut note);
        Proposed::Note(note)
    }

    fn proof(speaker: Speaker, was_given: bool, claims_a_quote: bool) -> Proposed {
        Proposed::Proof {
            speaker,
            was_given,
            claims_a_quote,
        }
    }

    fn words(speaker: Speaker, change: fn(&mut Revising)) -> Revising {
        let mut words = Revising {
            speaker,
            ..Revising::default()
        };
        change(&mut words);
        words
    }

    fn reversal(speaker: Speaker, change: fn(&mut Revising)) -> Proposed {
        Proposed::Reversal(words(speaker, change), Reversal::default())
    }

    /// The user's own, newer words against a note that `change` describes.
    fn reversal_of(change: fn(&mut Reversal)) -> Proposed {
        let mut reversal = Reversal::default();
        change(&mut reversal);
        Proposed::Reversal(words(Person, |_| {}), reversal)
    }

    fn rewording(speaker: Speaker, change: fn(&mut Revising)) -> Proposed {
        Proposed::Rewording(
            words(speaker, change),
            NewNote {
                speaker,
                ..NewNote::default()
            },
            None,
        )
    }

    /// The user's own, newer words, for a new rule that `change` describes.
    fn rewording_to(change: fn(&mut NewNote)) -> Proposed {
        let mut note = NewNote {
            speaker: Person,
            ..NewNote::default()
        };
        change(&mut note);
        Proposed::Rewording(words(Person, |_| {}), note, None)
    }

    /// The user's own, newer words, for the opposite of a note that `change` describes.
    fn turning_round(change: fn(&mut Reversal)) -> Proposed {
        let mut reversal = Reversal::default();
        change(&mut reversal);
        let note = NewNote {
            speaker: Person,
            ..NewNote::default()
        };
        Proposed::Rewording(words(Person, |_| {}), note, Some(reversal))
    }

    fn guard(change: fn(&mut NewGuard)) -> Proposed {
        let mut guard = NewGuard {
            matches_session_call: true,
            ..NewGuard::default()
        };
        change(&mut guard);
        Proposed::Guard(guard)
    }

    #[rustfmt::skip]
    fn table() -> Vec<(Proposed, [Decision; 3])> {
        vec![
            // proposed, and the decision with `review` at          none                unverified
            // all
            (note(Person, |_| {}),                                 [Use,                Use,                   Hold(ReviewAll)]),
            (note(Agent,  |_| {}),                                 [Use,                Use,                   Hold(ReviewAll)]),
            (note(Nobody, |_| {}),                                 [Use,                Hold(NoQuote),         Hold(NoQuote)]),
            (note(Person, |it| it.has_unseen_mention = true),        [Use,                Hold(UnseenName),      Hold(UnseenName)]),
            (note(Person, |it| it.is_far_reaching = true),         [Use,                Use,                   Hold(ReviewAll)]),
            (note(Agent,  |it| it.is_far_reaching = true),         [Use,                Hold(AgentReachesFar), Hold(AgentReachesFar)]),
            (note(Person, |it| it.past = RuleHistory::RetiredEarlier),    [Use,                Hold(Retired),         Hold(Retired)]),
            (note(Person, |it| it.past = RuleHistory::RetiredLater),      [Drop(Retired),      Drop(Retired),         Drop(Retired)]),
            (note(Person, |it| it.past = RuleHistory::SimilarRetiredLater), [Drop(LikeRetired), Hold(LikeRetired),    Hold(LikeRetired)]),
            (note(Person, |it| it.past = RuleHistory::ReversedLater),     [Drop(Reversed),     Drop(Reversed),        Drop(Reversed)]),
            (proof(Person, true, true),                            [Use,                Use,                   Use]),
            (proof(Agent, false, true),                            [Use,                Use,                   Use]),
            (proof(Nobody, false, false),                          [Use,                Use,                   Use]),
            (proof(Nobody, false, true),                           [Use,                Drop(NoQuote),         Drop(NoQuote)]),
            (proof(Agent, true, true),                             [Drop(Echo),         Drop(Echo),            Drop(Echo)]),
            (proof(Nobody, true, false),                           [Drop(Echo),         Drop(Echo),            Drop(Echo)]),
            (note(Agent,  |it| it.has_unrun_command = true),       [Use,                Hold(UnrunCommand),    Hold(UnrunCommand)]),
            (note(Person, |it| it.has_unrun_command = true),       [Use,                Use,                   Hold(ReviewAll)]),
            (Proposed::Candidate(Person),                          [Use,                Use,                   Use]),
            (Proposed::Candidate(Nobody),                          [Drop(NoQuote),      Drop(NoQuote),         Drop(NoQuote)]),
            (rewording(Person, |_| {}),                            [Use,                Use,                   Hold(ReviewAll)]),
            (rewording(Agent, |_| {}),                             [Use,                Hold(NotThePersons),   Hold(NotThePersons)]),
            (rewording(Nobody, |_| {}),                            [Use,                Hold(NotThePersons),   Hold(NotThePersons)]),
            (rewording(Person, |it| it.is_older = true),           [Drop(OlderSession), Hold(OlderSession),    Hold(OlderSession)]),
            (rewording(Person, |it| it.is_for_once = true),        [Drop(ForOnce),      Hold(ForOnce),         Hold(ForOnce)]),
            (rewording(Person, |it| it.is_users_note = true),      [Use,                Hold(ReplacesUsersWords),Hold(ReplacesUsersWords)]),
            (rewording_to(|it| it.has_unseen_mention = true),      [Use,                Hold(UnseenName),      Hold(UnseenName)]),
            (rewording_to(|it| it.is_too_long = true),             [Use,                Hold(TooLong),         Hold(TooLong)]),
            (rewording_to(|it| it.past = RuleHistory::RetiredLater),[Drop(Retired),      Drop(Retired),         Drop(Retired)]),
            (turning_round(|_| {}),                                [Use,                Use,                   Hold(ReviewAll)]),
            (turning_round(|it| it.is_pinned = true),              [Use,                Hold(Pinned),          Hold(Pinned)]),
            (turning_round(|it| it.is_everywhere = true),          [Use,                Hold(Everywhere),      Hold(Everywhere)]),
            (turning_round(|it| it.is_blocking = true),            [Hold(LiftsBlock),   Hold(LiftsBlock),      Hold(LiftsBlock)]),
            (reversal(Person, |_| {}),                             [Use,                Use,                   Hold(ReviewAll)]),
            (reversal(Agent, |_| {}),                              [Use,                Hold(NotThePersons),   Hold(NotThePersons)]),
            (reversal(Nobody, |_| {}),                             [Use,                Hold(NotThePersons),   Hold(NotThePersons)]),
            (reversal(Person, |it| it.is_older = true),            [Drop(OlderSession), Hold(OlderSession),    Hold(OlderSession)]),
            (reversal(Person, |it| it.is_for_once = true),         [Drop(ForOnce),      Hold(ForOnce),         Hold(ForOnce)]),
            (reversal(Person, |it| it.is_users_note = true),       [Use,                Hold(ReversesUsersRule),Hold(ReversesUsersRule)]),
            (reversal_of(|it| it.is_pinned = true),                [Use,                Hold(Pinned),          Hold(Pinned)]),
            (reversal_of(|it| it.was_taught_again = true),         [Use,                Hold(TaughtAgain),     Hold(TaughtAgain)]),
            (reversal_of(|it| it.is_everywhere = true),            [Use,                Hold(Everywhere),      Hold(Everywhere)]),
            (reversal_of(|it| it.is_blocking = true),              [Hold(LiftsBlock),   Hold(LiftsBlock),      Hold(LiftsBlock)]),
            (guard(|_| {}),                                        [Use,                Use,                   Hold(ReviewAll)]),
            (guard(|it| it.is_note_held = true),                   [Use,                Use,                   Use]),
            (guard(|it| it.matches_session_call = false),                      [Hold(UnseenCall);   3]),
            (guard(|it| it.was_removed = true),                    [Hold(GuardRemoved); 3]),
            (guard(|it| it.lacks_user_quote = true),                     [Hold(NotThePersons); 3]),
            (guard(|it| it.is_older = true),                       [Hold(OlderSession); 3]),
            (guard(|it| it.changes_users_guard = true),            [Hold(ChangesUsersGuard); 3]),
            (guard(|it| it.narrows = true),                        [Hold(NarrowsGuard); 3]),
            (guard(|it| it.matches_everything = true),             [Drop(MatchesEverything); 3]),
        ]
    }

    const REVIEWS: [Review; 3] = [Review::None, Review::Unverified, Review::All];

    #[test]
    fn what_a_session_proposes() {
        for (proposed, decisions) in table() {
            let decided = REVIEWS.map(|review| decide(Proposer::Session, proposed, review));
            assert_eq!(decided, decisions, "{proposed:?}");
        }
    }

    #[test]
    fn a_person_is_always_obeyed_and_any_other_source_never_at_once() {
        for (proposed, _) in table() {
            for review in REVIEWS {
                assert_eq!(decide(Proposer::Person, proposed, review), Use);
                assert_ne!(decide(Proposer::Other, proposed, review), Use);
            }
        }
    }
}
