//! Reads what the product has stored in a world.

use super::*;

impl World {
    #[track_caller]
    pub fn marker(&self, session: &str) -> Value {
        json_lines(self.state(&format!("status/{session}.json"))).remove(0)
    }

    pub fn wait_for_status(&self, session: &str, status: &str) {
        wait_until(status, || {
            self.marker(session)["reflect"]["status"] == status
                && !self.state("drain.lock.d").exists()
        });
    }

    /// The rows of a state file that the product creates with its first row. The folder must be
    /// there, so "no rows" is never said of a home in which nothing ran.
    #[track_caller]
    fn rows_of(&self, name: &str) -> Vec<Value> {
        if self.has_written(name) {
            json_lines(self.state(name))
        } else {
            Vec::new()
        }
    }

    #[track_caller]
    fn has_written(&self, name: &str) -> bool {
        assert!(
            self.state("").is_dir(),
            "there is no state folder to look for {name} in"
        );
        self.state(name).exists()
    }

    pub fn rows(&self) -> Vec<Value> {
        self.rows_of("drain-cost.jsonl")
    }

    pub fn outcomes(&self) -> Vec<String> {
        self.rows()
            .iter()
            .map(|row| row["outcome"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn charged(&self) -> usize {
        self.rows().iter().filter(|row| row["entries"] == 1).count()
    }

    /// The sessions in the queue file, in order.
    pub fn queued(&self) -> Vec<String> {
        self.rows_of("pending_reflections.jsonl")
            .iter()
            .map(|entry| entry["session_id"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn archive(&self) -> String {
        let name = "poison-reflections.jsonl";
        if self.has_written(name) {
            read(self.state(name))
        } else {
            String::new()
        }
    }

    pub fn retries(&self, session: &str) -> u64 {
        let rows = self.rows_of("retry-count.jsonl");
        rows.iter()
            .rfind(|row| row["transcript"] == json!(self.transcript(session)))
            .map_or(0, |row| row["count"].as_u64().unwrap())
    }

    pub fn errors(&self) -> Vec<Value> {
        if !self.has_written("errors.json") {
            return Vec::new();
        }
        let sink: Value = serde_json::from_str(&read(self.state("errors.json"))).unwrap();
        sink["errors"].as_array().unwrap().clone()
    }

    /// Oldest first.
    pub fn error_kinds(&self) -> Vec<String> {
        self.errors()
            .iter()
            .rev()
            .map(|error| error["kind"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn log(&self) -> String {
        read(self.state("drain.log"))
    }

    pub fn learnings(&self, name: &str) -> PathBuf {
        self.home.join(".learnings").join(name)
    }

    /// The text of each note in one folder of the knowledge base, which is made for its first note.
    pub fn notes_in(&self, folder: &str) -> Vec<String> {
        if !self.learnings(folder).exists() {
            assert!(
                self.has_written("drain.log"),
                "no drain has run, so there can be no note"
            );
            return Vec::new();
        }
        tree(self.learnings(folder))
            .into_iter()
            .filter(|(path, _)| path.extension().is_some_and(|end| end == "md"))
            .map(|(_, text)| text)
            .collect()
    }

    pub fn notes(&self) -> Vec<String> {
        self.notes_in("documents")
    }
}
