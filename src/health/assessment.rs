//! The combined results of the health checks. Every method here is a pure function of those
//! results.

use crate::store::errors::condition::{BadgeWord, Condition, HealthSurvey, Level, Notify, Topic};
use crate::store::errors::observation::Observation;

/// The results of one round of health checks.
pub struct Assessment {
    /// Every result, in the order of the checks.
    pub results: Vec<CheckResult>,
    /// The results of the slow checks, for `watch` to save.
    pub survey: HealthSurvey,
}

/// One observation of a check, with its topic and its final level.
pub struct CheckResult {
    pub topic: Topic,
    /// The final level. It is never [`Level::Symptom`]: a symptom becomes a warning if another
    /// fault explains it, and otherwise counts as broken.
    pub level: Level,
    /// Whether the observation is a symptom of something else that is broken.
    pub is_explained: bool,
    pub observation: Observation,
}

impl Assessment {
    pub(super) fn new(observed: Vec<(Topic, Observation)>, survey: HealthSurvey) -> Self {
        let level_of = |observation: &Observation| observation.condition.display().level;
        // A damaged note stops nothing else, so it cannot explain a symptom.
        let has_cause = observed.iter().any(|(topic, observation)| {
            *topic != Topic::Notes && level_of(observation) == Level::Broken
        });
        let mut results = Vec::new();
        for (topic, observation) in observed {
            let (level, is_explained) = match level_of(&observation) {
                Level::Symptom if has_cause => (Level::Warn, true),
                Level::Symptom => (Level::Broken, false),
                level => (level, false),
            };
            results.push(CheckResult {
                topic,
                level,
                is_explained,
                observation,
            });
        }
        Self { results, survey }
    }

    /// Returns the first of a topic's most severe results. If all are healthy, returns the last,
    /// which comes from the most thorough check.
    pub fn worst_of(&self, topic: Topic) -> Option<&CheckResult> {
        let mut worst: Option<&CheckResult> = None;
        for found in self.results.iter().filter(|found| found.topic == topic) {
            if worst.is_none_or(|worst| worst.level == Level::Ok || found.level > worst.level) {
                worst = Some(found);
            }
        }
        worst
    }

    /// Returns the badge's word: that of the first broken result that has a word, or else that of
    /// the first such warning.
    pub fn badge_word(&self) -> BadgeWord {
        for level in [Level::Broken, Level::Warn] {
            for found in &self.results {
                let word = found.observation.condition.display().word;
                if found.level == level && word != BadgeWord::Ok {
                    return word;
                }
            }
        }
        BadgeWord::Ok
    }

    /// Returns the notice for a session's start: the first problem that only the user can fix.
    /// There is no notice while the drain is paused or disabled.
    pub fn notice(&self) -> Option<&'static str> {
        let conditions = || self.results.iter().map(|found| found.observation.condition);
        if conditions().any(|it| matches!(it, Condition::Paused | Condition::Disabled)) {
            return None;
        }
        conditions()
            .map(|condition| condition.display())
            .find(|showing| matches!(showing.notify, Notify::User(_)))
            .map(|showing| showing.sentence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Condition::*;

    fn assessed(conditions: &[Condition]) -> Assessment {
        let observed = conditions
            .iter()
            .map(|condition| (Topic::Gates, Observation::with_default_text(*condition)));
        let survey = HealthSurvey {
            at: Default::default(),
            found: Vec::new(),
            writer_well_at: None,
        };
        Assessment::new(observed.collect(), survey)
    }

    #[test]
    fn several_conditions_at_once() {
        #[rustfmt::skip]
        let table = [
            // found                         shown            as             badge            notice
            (&[Well][..],                    Well,            Level::Ok,     BadgeWord::Ok,        None),
            (&[Throttled, Well],             Throttled,       Level::Warn,   BadgeWord::Ok,        None),
            (&[Throttled, ProviderDown],     Throttled,       Level::Warn,   BadgeWord::Offline,   None),
            (&[ProviderDown, BreakerOpen],   BreakerOpen,     Level::Broken, BadgeWord::Failing,   Some(BreakerOpen)),
            (&[RecallDry, DrainNotRunning],  DrainNotRunning, Level::Broken, BadgeWord::Stalled,   None),
            (&[DrainNotRunning, LoggedOut],  LoggedOut,       Level::Broken, BadgeWord::LoggedOut, Some(LoggedOut)),
            (&[StaleLock, LoggedOut],        StaleLock,       Level::Broken, BadgeWord::Stalled,   Some(LoggedOut)),
            (&[Paused, LoggedOut],           Paused,          Level::Broken, BadgeWord::Paused,    None),
        ];
        for (found, shown, level, word, notice) in table {
            let assessment = assessed(found);
            let worst = assessment.worst_of(Topic::Gates).unwrap();
            assert_eq!(worst.observation.condition, shown, "{found:?}");
            assert_eq!(worst.level, level, "{found:?}");
            assert_eq!(assessment.badge_word(), word, "{found:?}");
            let sentence = notice.map(|condition| condition.display().sentence);
            assert_eq!(assessment.notice(), sentence, "{found:?}");
        }
    }
}
