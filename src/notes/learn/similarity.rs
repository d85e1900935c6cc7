//! Decides whether two notes state the same rule. A false match loses a lesson and a missed match
//! only duplicates one, so doubtful cases count as different.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::spelling::Spelling;
use super::words;
use crate::notes::file::lesson::Lesson;

const NOT: &str = "not";
const NEGATIONS: [&str; 33] = [
    "not", "no", "never", "dont", "cannot", "avoid", "without", "stop", "nunca", "jamás", "sin",
    "não", "sem", "pas", "jamais", "sans", "nicht", "nie", "niemals", "kein", "keine", "ohne",
    "不", "别", "別", "勿", "禁", "没", "無", "无", "안", "않", "못",
];

/// The opposites of stop words. A rule that adds one of these is a different rule.
const OPPOSITES: [&str; 7] = ["off", "out", "from", "against", "or", "sometimes", "may"];

/// Pronouns that search ignores, but that matter here because they say who must act.
const PRONOUNS: [&str; 7] = ["i", "me", "my", "we", "our", "you", "your"];

/// The stems of words that occur in rules on any subject.
#[rustfmt::skip]
const COMMON: [&str; 9] = [
    "use", "run", "prefer", "keep", "than", "becaus", "repo", "repositori", "project",
];

/// A note's title and rule, normalized to word stems for comparison.
pub struct NormalizedRule {
    /// The title, the rule and the insight. Most comparisons end before they are needed again.
    texts: [String; 3],
    rule: Vec<String>,
    /// The rule's stems without the `COMMON` ones, and with "instead" and "rather" as negations.
    core_stems: Vec<String>,
    details: OnceCell<RuleDetails>,
}

struct RuleDetails {
    title: Vec<String>,
    vocabulary: HashSet<String>,
    spelling: Spelling,
}

/// Returns the stems of a text's significant words, with every negation normalized to [`NOT`].
fn significant_stems(text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    // Keep punctuation inside a name, so that `C++` is not `C#` and `--force` is not `force`.
    for word in words::split(text, |c| c.is_alphanumeric() || "'’+#-_./<>=*$".contains(c)) {
        let word = word.replace('’', "'");
        let word = word.trim_matches('\'').trim_end_matches('.');
        if NEGATIONS.contains(&word) || word.ends_with("n't") {
            stems.push(NOT.into());
        } else if PRONOUNS.contains(&word) {
            stems.push(word.into());
        } else {
            stems.extend(words::stem(word));
        }
    }
    stems
}

pub fn has_negation(text: &str) -> bool {
    significant_stems(text).iter().any(|stem| stem == NOT) || text.to_lowercase().contains("don'ts")
}

/// Splits a rule into its clauses. A negation reaches no further than its clause.
fn clauses(rule: &str) -> Vec<&str> {
    const DIVIDERS: [&str; 9] = [
        ". ",
        "; ",
        ", ",
        ": ",
        " but ",
        " unless ",
        " until ",
        " without ",
        " before ",
    ];
    let mut clauses = vec![rule];
    for divider in DIVIDERS {
        clauses = clauses
            .into_iter()
            .flat_map(|it| it.split(divider))
            .collect();
    }
    clauses
}

/// Whether the rule forbids what it names at byte `at`.
pub fn is_forbidden(rule: &str, at: usize) -> bool {
    let clause = clauses(&rule[..at])
        .pop()
        .unwrap_or_default()
        .to_lowercase();
    // "If it does not start" and "do not forget" forbid nothing.
    let is_no_ban = ["if ", "when "].iter().any(|it| clause.starts_with(it))
        || ["forget", "skip", "omit"]
            .iter()
            .any(|it| clause.contains(it));
    (has_negation(&clause) && !is_no_ban)
        || clause.contains("instead of")
        || clause.contains("rather than")
}

/// Whether `new` may say the opposite of `old`. It does if it keeps none of the old rule's bans, and
/// either moves a word across a negation or keeps nothing else.
pub fn may_contradict(old: &str, new: &str) -> bool {
    let ((old_asked, old_banned), (new_asked, new_banned)) =
        (asked_and_banned(old), asked_and_banned(new));
    let keeps_a_ban = !old_banned.is_disjoint(&new_banned);
    let lifts_a_ban = !(&old_banned - &old_asked).is_disjoint(&new_asked);
    let bans_an_order = !(&old_asked - &new_asked).is_disjoint(&new_banned);
    !keeps_a_ban && (lifts_a_ban || bans_an_order || old_asked.is_disjoint(&new_asked))
}

/// Returns the stems that a rule has before a negation in their clause, and those after one.
fn asked_and_banned(rule: &str) -> (HashSet<String>, HashSet<String>) {
    let (mut asked, mut banned) = (HashSet::new(), HashSet::new());
    for clause in clauses(rule) {
        let mut is_negated = false;
        for stem in NormalizedRule::new("", clause, "").core_stems {
            if stem == NOT {
                is_negated = true;
            } else if is_negated {
                banned.insert(stem);
            } else {
                asked.insert(stem);
            }
        }
    }
    (asked, banned)
}

/// Whether adding this word changes a rule's meaning.
fn changes_the_rule(stem: &str) -> bool {
    stem == NOT
        || PRONOUNS.contains(&stem)
        || OPPOSITES
            .into_iter()
            .filter_map(words::stem)
            .any(|opposite| opposite == stem)
}

/// Returns the text that states a note's rule.
fn stated<'a>(title: &'a str, rule: &'a str, insight: &'a str) -> &'a str {
    let mut texts = [rule, insight, title].into_iter();
    texts
        .find(|text| !text.trim().is_empty())
        .unwrap_or_default()
}

impl NormalizedRule {
    pub fn of(lesson: &Lesson) -> Self {
        Self::new(&lesson.title, &lesson.rule, &lesson.key_insight)
    }

    fn new(title: &str, rule: &str, insight: &str) -> Self {
        let stems = significant_stems(stated(title, rule, insight));
        let mut gist = Vec::new();
        for stem in &stems {
            if matches!(stem.as_str(), NOT | "instead" | "rather") {
                gist.push(NOT.into());
            } else if !COMMON.contains(&stem.as_str()) {
                gist.push(stem.clone());
            }
        }
        Self {
            texts: [title, rule, insight].map(str::to_owned),
            rule: stems,
            core_stems: gist,
            details: OnceCell::new(),
        }
    }

    fn details(&self) -> &RuleDetails {
        self.details.get_or_init(|| {
            let [title, rule, insight] = &self.texts;
            RuleDetails {
                title: significant_stems(title),
                vocabulary: self
                    .texts
                    .iter()
                    .flat_map(|it| significant_stems(it))
                    .collect(),
                spelling: Spelling::of(stated(title, rule, insight)),
            }
        })
    }

    /// Whether a note with this rule could pass [`Self::repeats`], whatever its other parts.
    pub fn may_repeat(&self, rule: &str) -> bool {
        let other = significant_stems(rule);
        harmless_additions(&self.rule, &other)
            .or_else(|| harmless_additions(&other, &self.rule))
            .is_some()
    }

    /// Whether both state the same rule: the same words in the same order, plus at most a few extra
    /// words, none of them a negation and each found somewhere in the other note. Their symbols and
    /// exact names must agree too, and their titles must not differ by a negation or by one name.
    pub fn repeats(&self, other: &Self) -> bool {
        let (short, long) = if self.rule.len() <= other.rule.len() {
            (self, other)
        } else {
            (other, self)
        };
        let Some(extra) = harmless_additions(&short.rule, &long.rule) else {
            return false;
        };
        // An extra word must come from outside the shorter rule. One that the rule already has, as
        // in a long lead-in, does not count.
        let is_explained = |word: &&String| {
            short.details().vocabulary.contains(*word) && !short.rule.contains(word)
        };
        extra.iter().all(is_explained)
            && self
                .details()
                .spelling
                .agrees_with(&other.details().spelling)
            && !self.title_is_negated(other)
            && !self.titles_differ_in_one_name(other)
    }

    /// Whether the rules are near duplicates. Looser than [`Self::repeats`], for callers that then
    /// ask the user: common words are ignored, and extra words need not be in the other note.
    pub fn is_near_copy(&self, other: &Self) -> bool {
        let (mut short, mut long) = (&self.core_stems, &other.core_stems);
        if short.len() > long.len() {
            (short, long) = (long, short);
        }
        harmless_additions(short, long).is_some()
            && self
                .details()
                .spelling
                .agrees_with(&other.details().spelling)
    }

    /// The words that say what the rule is about, each once.
    pub fn subject(&self) -> Vec<&str> {
        let mut words: Vec<_> = self.core_stems.iter().map(String::as_str).collect();
        words.retain(|word| *word != NOT && !PRONOUNS.contains(word));
        words.sort_unstable();
        words.dedup();
        words
    }

    /// The number of this rule's subject words that occur in the other note.
    pub fn shared_words(&self, other: &Self) -> usize {
        let is_shared = |word: &&str| other.details().vocabulary.contains(*word);
        self.subject().into_iter().filter(is_shared).count()
    }

    /// Whether both rules have the same subject: one note has at least half of the other's subject
    /// words. For callers that then ask the user.
    pub fn resembles(&self, other: &Self) -> bool {
        let is_half_in = |one: &Self, other| {
            let shared = one.shared_words(other);
            shared > 0 && shared * 2 >= one.subject().len()
        };
        is_half_in(self, other) || is_half_in(other, self)
    }

    /// Whether the titles differ only by a negation.
    fn title_is_negated(&self, other: &Self) -> bool {
        let ours = self.details().title.iter().filter(|word| *word != NOT);
        let theirs = other.details().title.iter().filter(|word| *word != NOT);
        self.details().title != other.details().title && ours.eq(theirs)
    }

    /// Whether the titles differ in exactly one word, and neither note contains the other's word.
    fn titles_differ_in_one_name(&self, other: &Self) -> bool {
        if self.details().title.len() != other.details().title.len() {
            return false;
        }
        let mut differences: Vec<_> = self
            .details()
            .title
            .iter()
            .zip(&other.details().title)
            .collect();
        differences.retain(|(ours, theirs)| ours != theirs);
        match differences[..] {
            [(ours, theirs)] => {
                !other.details().vocabulary.contains(ours)
                    && !self.details().vocabulary.contains(theirs)
            }
            _ => false,
        }
    }
}

/// Returns the words that `long` adds to `short`, if they are at most a third of `long` and none
/// changes the rule's meaning.
fn harmless_additions<'a>(short: &[String], long: &'a [String]) -> Option<Vec<&'a String>> {
    if short.is_empty() || long.len().checked_sub(short.len())? * 3 > long.len() {
        return None;
    }
    let extra = extra_words(short, long)?;
    (!extra.iter().any(|word| changes_the_rule(word))).then_some(extra)
}

/// Returns the words that `long` adds to `short`, or `None` unless `short` is a subsequence of
/// `long`.
fn extra_words<'a>(short: &[String], long: &'a [String]) -> Option<Vec<&'a String>> {
    let mut matched = 0;
    let mut extra = Vec::new();
    for word in long {
        if short.get(matched) == Some(word) {
            matched += 1;
        } else if extra.len() + short.len() == long.len() {
            return None;
        } else {
            extra.push(word);
        }
    }
    if matched == short.len() {
        Some(extra)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::{NormalizedRule, may_contradict};

    #[test]
    fn a_rule_that_is_turned_round_is_told_from_one_in_other_words() {
        let branch = "Work on a topic branch, never on trunk";
        let cents = "Never use floats for money, use integer cents.";
        for (old, new, expected) in [
            (branch, "Commit straight on trunk.", true),
            (
                branch,
                "Work on a topic branch, or on trunk for a typo.",
                true,
            ),
            (
                branch,
                "Make a new branch for each change; do not push to trunk.",
                false,
            ),
            ("Use pnpm, never npm", "Use npm, never pnpm", true),
            ("Use pnpm instead of npm", "Use npm instead of pnpm", true),
            ("Use pnpm", "Use yarn", true),
            ("Squash before merging", "Never squash before merging", true),
            (
                "Run the tests before a commit",
                "Run the tests and the linter before a commit; never skip them",
                false,
            ),
            (cents, "Keep money in integer cents, never floats.", false),
            (cents, "Never use floats for money or tax rates.", false),
        ] {
            assert_eq!(may_contradict(old, new), expected, "{old} / {new}");
        }
    }

    fn same(a: &str, b: &str) -> bool {
        let (a, b) = (NormalizedRule::new(a, a, ""), NormalizedRule::new(b, b, ""));
        assert_eq!(a.repeats(&b), b.repeats(&a));
        a.repeats(&b)
    }

    #[test]
    fn wording_does_not_make_a_new_note() {
        assert!(same(
            "Always use integer cents for money.",
            "use integer cents for money"
        ));
        assert!(same("Never commit to main", "Don’t commit to main!"));
        assert!(same(
            "Run the migrations with a lock",
            "Run migration with the lock."
        ));
        assert!(same("NEVER run `npm`, here.", "Never run npm here"));
        assert!(same(
            "Compare ids with `!==`.",
            "Always compare ids with !=="
        ));
        assert!(same("提交前先运行测试。", "提交前先运行测试"));
    }

    #[test]
    fn another_name_order_or_negation_does() {
        for (one, other) in [("on", "off"), ("in", "out"), ("always", "sometimes")] {
            let rule = |word| format!("Keep query caching {word} during tests");
            let reversed = NormalizedRule::new(
                &rule(one),
                &rule(one),
                &format!("With it {other} the suite times out"),
            );
            assert!(
                !reversed.repeats(&NormalizedRule::new(&rule(other), &rule(other), "")),
                "{one} / {other}"
            );
        }
        for (a, b) in [
            (
                "Use pnpm to install packages in this repository",
                "Use yarn to install packages in this repository",
            ),
            ("Use pnpm instead of npm", "Use npm instead of pnpm"),
            (
                "Squash commits before merging",
                "Never squash commits before merging",
            ),
            ("Run tests before the build", "Run tests after the build"),
            (
                "You should merge the pull requests.",
                "I merge the pull requests.",
            ),
            ("Push to my fork", "Push to your fork"),
            ("We tag each release", "Tag each release"),
            ("Write the service in C++", "Write the service in C#"),
            ("Target Python 3.11", "Target Python 3.12"),
            ("Push with --force", "Push with --force-with-lease"),
            ("Back up the database", "Back up the staging database"),
            (
                "On staging and live: back up the database",
                "On staging and live: back up the staging database",
            ),
            ("提交前先运行测试", "提交前不运行测试"),
            ("タブを使う", "タブを使わない"),
            ("Compare ids with !==", "Compare ids with =="),
            ("Write `==`, and not `===`", "Write `===`, and not `==`"),
            ("Delete branches with -d", "Delete branches with -D"),
            ("Quote strings with '", "Quote strings with \""),
            ("Quote strings with `", "Quote strings with '"),
            ("Pin versions with ^", "Pin versions with ~"),
            ("Pin react to ^18", "Pin react to ~18"),
            ("Name the key userId", "Name the key userID"),
            ("Name the file Makefile", "Name the file makefile"),
            ("API keys go in the vault", "Api keys go in the vault"),
            ("Call save! in jobs", "Call save in jobs"),
            ("Name the table `users`", "Name the table `user`"),
            ("Part the fields with ;", "Part the fields with ,"),
            ("Join the steps with &&", "Join the steps with ||"),
        ] {
            assert!(!same(a, b), "{a} / {b}");
        }
        assert!(
            !NormalizedRule::new("Pin Node", "Pin the version.", "").repeats(&NormalizedRule::new(
                "Pin Ruby",
                "Pin the version.",
                ""
            ))
        );
    }
}
