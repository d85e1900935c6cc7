//! A property test that generates rules files with a known outline, and checks the extracted rules.

use fastrand::Rng;

use super::outline::rules_in;

const LABELS: [[&str; 3]; 3] = [
    ["**@**", "__@__", "**@:**"],
    ["*@*", "_@_", "*@*:"],
    ["***@***", "***@***:", "**_@_**"],
];
const LEAD_INS: [&str; 5] = [
    "@:",
    "Do @ with none of the following.",
    "Nichts davon ist @.",
    "> @ is banned:",
    "**Note** that @ holds for these\nand for no others.",
];

/// The limits on what a generated part may contain, so that its end is unambiguous.
#[derive(Clone, Copy)]
struct PartLimits {
    depth: usize,
    /// The level of a heading at this point, or `None` below a label.
    heading: Option<usize>,
    /// How many styles of label are open.
    labels: usize,
    may_lead_in: bool,
}

struct Builder {
    random: Rng,
    text: String,
    words: Vec<String>,
    over: Vec<String>,
    /// The unique word of each rule, with the words of its context.
    rules: Vec<(String, Vec<String>)>,
    /// Each heading's word, with the words of the rules under it.
    headings: Vec<(String, Vec<String>)>,
}

impl Builder {
    /// Writes a line with a new word in place of `@`, and returns that word.
    fn line(&mut self, form: &str) -> String {
        let word = format!("w{}x", self.words.len());
        self.text += &format!("{}\n", form.replace('@', &word));
        self.words.push(word.clone());
        word
    }

    fn pick<'a>(&mut self, forms: &[&'a str]) -> &'a str {
        forms[self.random.usize(..forms.len())]
    }

    fn list(&mut self, indent: usize) {
        let bullet = self.pick(&["- ", "* ", "1. "]);
        for _ in 0..self.random.usize(1..4) {
            let form = self.pick(&["Do @", "[@](a.md) comes first.", "**Mind** `@`"]);
            let word = self.line(&format!("{}{bullet}{form}", " ".repeat(indent)));
            self.rules.push((word.clone(), self.over.clone()));
            if indent < 6 && self.random.usize(..4) == 0 {
                self.over.push(word);
                self.list(indent + bullet.len());
                self.over.pop();
            }
        }
    }

    fn noise(&mut self) {
        let forms = ["<!-- @ -->", "[@]: a.md", "```\n<@>\n```", "| @ |\n|---|"];
        if self.random.usize(..4) == 0 {
            let form = self.pick(&forms);
            self.line(&format!("\n{form}\n"));
        }
    }

    /// Writes a line and then random parts under it. Returns the line's unique word.
    fn under(&mut self, form: &str, room: PartLimits) -> String {
        let word = self.line(&format!("\n{form}"));
        self.over.push(word.clone());
        self.text += "\n";
        self.parts(PartLimits {
            depth: room.depth + 1,
            ..room
        });
        self.over.pop();
        word
    }

    fn heading(&mut self, level: usize, room: PartLimits) {
        let form = match self.random.usize(..4) {
            0 if level <= 2 => format!("@\n{}", ["===", "---"][level - 1]),
            1 => format!("<h{level}>@</h{level}>"),
            _ => format!("{} @", "#".repeat(level)),
        };
        let (heading, before) = (Some(level + 1), self.rules.len());
        let word = self.under(
            &form,
            PartLimits {
                heading,
                may_lead_in: true,
                ..room
            },
        );
        let rules = self.rules[before..].iter().map(|(rule, _)| rule.clone());
        self.headings.push((word, rules.collect()));
    }

    fn tag(&mut self, room: PartLimits) {
        let name = format!("{}{}", self.pick(&["important", "my_rules"]), room.depth);
        self.under(
            &format!("<{name} if=\"@\">"),
            PartLimits {
                may_lead_in: true,
                ..room
            },
        );
        self.text.truncate(self.text.trim_end().len());
        self.text += &format!("\n</{name}>\n");
    }

    /// Writes a list, a paragraph, a lead-in, or several parts of one kind.
    fn parts(&mut self, room: PartLimits) {
        let kind = if room.depth > 4 {
            0
        } else {
            self.random.usize(..8)
        };
        let count = self.random.usize(1..4);
        match (kind, room.heading) {
            (1, _) => {
                let word = self.line("Always do @.");
                self.rules.push((word, self.over.clone()));
            }
            (2 | 3, Some(level)) => (0..count).for_each(|_| self.heading(level, room)),
            (4, _) => (0..count).for_each(|_| self.tag(room)),
            (5 | 6, _) if room.labels < LABELS.len() => {
                for _ in 0..count {
                    let form = self.pick(&LABELS[room.labels]);
                    let labels = room.labels + 1;
                    self.under(
                        form,
                        PartLimits {
                            heading: None,
                            labels,
                            may_lead_in: true,
                            ..room
                        },
                    );
                }
            }
            (7, _) if room.may_lead_in => {
                let form = self.pick(&LEAD_INS);
                self.under(
                    form,
                    PartLimits {
                        may_lead_in: false,
                        ..room
                    },
                );
            }
            _ => {
                self.list(0);
                self.noise();
            }
        }
    }
}

#[test]
fn no_rule_lacks_a_word_that_stood_over_it_and_no_line_is_lost() {
    for seed in 0..2000 {
        let mut file = Builder {
            random: Rng::with_seed(seed),
            text: String::new(),
            words: Vec::new(),
            over: Vec::new(),
            rules: Vec::new(),
            headings: Vec::new(),
        };
        file.parts(PartLimits {
            depth: 0,
            heading: Some(1),
            labels: 0,
            may_lead_in: true,
        });
        let made = rules_in(&file.text).unwrap();
        let context = || format!("seed {seed}:\n{}\n{:#?}", file.text, made.rules);
        let rules_with =
            |word: &str| Vec::from_iter(made.rules.iter().filter(|it| it.contains(word)));

        for (word, over) in &file.rules {
            let rules = rules_with(word);
            assert_eq!(rules.len(), 1, "{word}, {}", context());
            let lacking = over.iter().find(|its| !rules[0].contains(*its));
            assert_eq!(lacking, None, "{word}, {}", context());
            for (heading, under) in &file.headings {
                assert_eq!(
                    rules[0].contains(heading),
                    under.contains(word),
                    "{word}, {}",
                    context()
                );
            }
        }
        for word in &file.words {
            let is_named = made.left_out.iter().any(|line| line.contains(word));
            assert_ne!(
                is_named,
                !rules_with(word).is_empty(),
                "{word}, {}",
                context()
            );
        }
    }
}
