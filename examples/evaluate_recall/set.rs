//! Scores recall on a labelled set, through the binary's own `recall --prompt`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Set for each call of the binary.
pub const AS_BINARY: &str = "EVALUATED_BINARY";

/// The `project` of a note that applies in all of them.
const GLOBAL: &str = "global";

#[derive(Deserialize)]
struct Note {
    id: String,
    project: Option<String>,
    #[serde(flatten)]
    keys: Map<String, Value>,
}

#[derive(Deserialize)]
struct Prompt {
    project: String,
    prompt: String,
    /// Empty where no note applies.
    relevant: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Answer {
    given: Vec<Scored>,
    cut: Vec<Scored>,
}

#[derive(Deserialize)]
struct Scored {
    id: String,
    score: f64,
}

/// In percent.
#[derive(Debug)]
pub struct Figures {
    /// The share of a prompt's relevant notes among the three closest, on average.
    pub recall_at_3: f64,
    /// The same, among those that it is given.
    pub recall_given: f64,
    /// The share of all given notes that are relevant.
    pub precision_given: f64,
    /// The share of the prompts with no relevant note that are given one.
    pub none_given: f64,
}

#[derive(Default)]
struct Share {
    part: f64,
    whole: f64,
}

impl Share {
    fn add(&mut self, part: f64, whole: usize) {
        self.part += part;
        self.whole += whole as f64;
    }

    fn percent(&self) -> f64 {
        100.0 * self.part / self.whole.max(1.0)
    }
}

/// `model` is a value of `search_model`. If `is_pooled`, every note is a candidate for every prompt.
pub fn evaluate(binary: &Path, set: &Path, model: &Path, is_pooled: bool) -> Result<Figures> {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path().canonicalize()?;
    let run = |arguments: &[&str]| {
        let mut command = Command::new(binary);
        command.env_clear().env("HOME", &home).current_dir(&home);
        command.env("REFLECT_DRAIN_SEARCH_MODEL", model);
        command.env(AS_BINARY, "1");
        let output = command.args(arguments).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{complaint}");
        Ok(output.stdout)
    };
    write_notes(lines_of(&set.join("notes.jsonl"))?, &home, is_pooled)?;
    run(&["notes", "reindex"])?;

    let [mut at_3, mut recall, mut precision, mut none]: [Share; 4] = Default::default();
    for prompt in lines_of::<Prompt>(&set.join("prompts.jsonl"))? {
        let folder = folder_of(&prompt.project);
        fs::create_dir_all(home.join(&folder))?;
        let printed = run(&["recall", &folder, "--json", "--prompt", &prompt.prompt])?;
        let Answer { given, cut } = serde_json::from_slice(&printed)?;
        let mut closest = Vec::from_iter(given.iter().chain(&cut));
        closest.sort_by(|a, b| b.score.total_cmp(&a.score));

        let is_relevant = |note: &&Scored| prompt.relevant.contains(&note.id);
        let found = given.iter().filter(is_relevant).count() as f64;
        let near = closest.into_iter().take(3).filter(is_relevant).count() as f64;
        precision.add(found, given.len());
        if prompt.relevant.is_empty() {
            none.add(f64::from(!given.is_empty()), 1);
        } else {
            at_3.add(near / prompt.relevant.len() as f64, 1);
            recall.add(found / prompt.relevant.len() as f64, 1);
        }
    }
    Ok(Figures {
        recall_at_3: at_3.percent(),
        recall_given: recall.percent(),
        precision_given: precision.percent(),
        none_given: none.percent(),
    })
}

/// A project's name may hold anything, and must not lead out of the scratch folder.
fn folder_of(project: &str) -> String {
    format!("project-{}", hex::encode(project))
}

fn write_notes(notes: Vec<Note>, home: &Path, is_pooled: bool) -> Result<()> {
    let documents = home.join(".learnings/documents");
    fs::create_dir_all(&documents)?;
    for (number, mut note) in notes.into_iter().enumerate() {
        note.keys.insert("id".into(), note.id.into());
        if let Some(project) = note.project.filter(|name| name != GLOBAL && !is_pooled) {
            let root = serde_json::to_value(home.join(folder_of(&project)))?;
            note.keys.insert("project_root".into(), root);
        }
        let front = serde_saphyr::to_string(&note.keys)?;
        let file = documents.join(format!("{number:06}.md"));
        fs::write(file, format!("---\n{front}---\n"))?;
    }
    Ok(())
}

fn lines_of<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let name = || file.display().to_string();
    let text = fs::read_to_string(file).with_context(name)?;
    let values = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let read: Result<_, _> = values.into_iter().collect();
    read.with_context(name)
}
