//! Writes a world's transcripts and queues them.

use super::*;

impl World {
    pub fn transcript(&self, session: &str) -> PathBuf {
        self.home
            .join(".claude/projects/shop")
            .join(format!("{session}.jsonl"))
    }

    /// Writes a session of the project `shop` in which the person says `said`, after a first turn
    /// that is not worth sending.
    pub fn session(&self, session: &str, said: &str) -> PathBuf {
        self.session_in("shop", session, said)
    }

    pub fn session_in(&self, project: &str, session: &str, said: &str) -> PathBuf {
        std::fs::create_dir_all(self.home.join(project)).unwrap();
        let context =
            json!({"sessionId": session, "cwd": self.home.join(project), "uuid": session});
        write(
            self.transcript(session),
            lines(&[
                person("ok"),
                agent("I used a float."),
                with(person(said), context),
            ]),
        );
        self.transcript(session)
    }

    /// Makes a folder of the home a clone with this remote, or gives it a new one.
    pub fn clone_of(&self, folder: &str, remote: &str) -> PathBuf {
        let config = format!("[remote \"origin\"]\n\turl = {remote}\n");
        write(self.home.join(folder).join(".git/config"), config);
        self.home.join(folder)
    }

    /// Makes a folder of the home a checkout that has these files and no others in git's index.
    pub fn track(&self, folder: &str, files: &[&str]) {
        use sha1::{Digest, Sha1};
        let mut files = files.to_vec();
        files.sort_unstable();
        let mut index = [
            *b"DIRC",
            2_u32.to_be_bytes(),
            (files.len() as u32).to_be_bytes(),
        ]
        .concat();
        for file in files {
            write(self.home.join(folder).join(file), "");
            // Times, device and inode; the mode; owner, size and object id; the name's length; the name.
            let mut entry = [
                &[0; 24][..],
                &0o100_644_u32.to_be_bytes(),
                &[0; 12],
                &[1; 20],
            ]
            .concat();
            entry.extend((file.len() as u16).to_be_bytes());
            entry.extend(file.as_bytes());
            entry.resize((entry.len() / 8 + 1) * 8, 0);
            index.extend(entry);
        }
        index.extend(Sha1::digest(&index));
        write(self.home.join(folder).join(".git/index"), index);
    }

    /// Writes a sample of `fixtures/faults` as a session's transcript.
    pub fn faulty_session(&self, session: &str, sample: &str) -> PathBuf {
        let text = read(fixture(&format!("faults/{sample}.jsonl")));
        write(
            self.transcript(session),
            text.replace("@HOME@", self.home.to_str().unwrap()),
        );
        self.transcript(session)
    }

    pub fn entry(&self, session: &str) -> Value {
        json!({"session_id": session, "transcript_path": self.transcript(session), "trigger": "stop"})
    }

    pub fn enqueue(&self, session: &str) {
        append(self.queue(), lines(&[self.entry(session)]));
    }

    /// Queues sessions `s0`, `s1`… that each hold the correction.
    pub fn queue_sessions(&self, count: usize) {
        (0..count).for_each(|number| self.queue_saying(&format!("s{number}"), CORRECTION));
    }

    pub fn queue_saying(&self, session: &str, said: &str) {
        self.session(session, said);
        self.enqueue(session);
    }
}
