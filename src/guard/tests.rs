//! Tests of shell parsing, pattern validation and guard matching.

use std::path::Path;

use super::call::ParsedToolCall;
use super::observe::Everywhere;
use super::shell::{ShellParseError, ShellParser, SimpleCommand};
use super::*;
use crate::config::commands::CommandLists;
use crate::session::tool_effect::{ToolEffect, ToolUse};

fn guard(command: &[&str], path: &[&str], text: &[&str]) -> Result<Guard, BadGuard> {
    let owned = |list: &[&str]| list.iter().map(|it| it.to_string()).collect();
    let patterns = Patterns {
        command: owned(command),
        path: owned(path),
        text: owned(text),
        ..Patterns::default()
    };
    Guard::new(&patterns, GuardAction::Remind)
}

fn commands(line: &str) -> Result<Vec<SimpleCommand>, ShellParseError> {
    ShellParser::new(&CommandLists::default()).commands(line)
}

fn stops(guard: &Guard, effect: ToolEffect) -> bool {
    let (folder, lists) = (Path::new("/nowhere/src/shop"), CommandLists::default());
    let tool = ToolUse::with_effect(effect);
    let call = ParsedToolCall::new(&tool, &ShellParser::new(&lists), folder, folder);
    !guard.observe(&call, &Everywhere).is_empty()
}

const RUNS_IT: &[&str] = &[
    // Arguments
    "npm install",
    "npm --silent install left-pad",
    "/opt/node/bin/npm install",
    "CI=1 LANG=C npm install",
    "npm > log.txt 2>&1 install",
    "npm \\\n  install",
    // Lists and pipes
    "cd web && npm install",
    "test -d node_modules || npm install",
    "cd web; npm install; ls",
    "cd web\nnpm install\n",
    "npm install &",
    "yes | npm install |& tee log.txt",
    "! npm install",
    // Subshells, groups and bodies
    "(cd web && npm install)",
    "( (npm install) )",
    "[[ ( ( -d web ) ) ]] && (( ( 1 ) )) && npm install",
    "{ cd web; npm install; } > log.txt",
    "if npm install; then echo fine; fi",
    "if false; then :; elif true; then npm install; fi",
    "if false; then :; else npm install; fi",
    "for app in web admin; do (cd $app && npm install); done",
    "for ((n = 0; n < 3; n++)); do npm install; done",
    "while read -r app; do npm install \"$app\"; done < apps.txt",
    "until npm install; do sleep 1; done",
    "case $1 in setup) npm install ;; *) ls ;; esac",
    "setup() { npm install; }; setup",
    // Substitutions
    "echo $(npm install)",
    "echo \"it said: $(npm install)\"",
    "echo `npm install`",
    "said=$(npm install 2>&1)",
    "export SAID=\"$(npm install)\"",
    "lines=($(npm install))",
    "echo $(dirname \"$(npm install)\")",
    "echo ${SAID:-$(npm install)}",
    "echo $((1 + $(npm install | wc -l)))",
    "diff <(npm install) old.txt",
    "while read -r line; do :; done < <(npm install)",
    "cat <<< \"$(npm install)\"",
    "[[ -n $(npm install) ]]",
    "for line in $(npm install); do :; done",
    // Wrappers
    "sudo npm install",
    "sudo -Eu deploy -- npm install",
    "sudo --user deploy CI=1 npm install",
    "env -i -u HOME CI=1 npm install",
    "timeout 60 npm install",
    "timeout -k 5 --signal=TERM 1m npm install",
    "time npm install",
    "/usr/bin/time -f %e npm install",
    "nohup npm install &",
    "nice -n 10 npm install",
    "exec npm install",
    "command npm install",
    "cat wanted.txt | xargs -n1 -P 4 npm install",
    "ls | xargs -I {} npm install {}",
    "sh -c 'npm install'",
    "bash -lc \"cd web && npm install\"",
    "bash -euo pipefail -c 'npm install'",
    "sudo env CI=1 timeout 9 bash -c \"sh -c 'npm install'\"",
    "rtk npm install",
    "rtk proxy npm install",
    "uv run npm install",
    "uv --directory web run --with httpx npm install",
    "npx -y npm@10 install",
    "npx -c 'npm install'",
    "npm exec -- npm install",
    "python3 -u -m npm install",
    "mise exec node@22 -- npm install",
    "stdbuf -oL -e 0 npm install",
    "setsid -f npm install",
    "flock -w 5 /tmp/lock npm install",
    "flock /tmp/lock -c 'npm install'",
    "corepack npm install",
    "env -S 'npm install'",
    "env -S'CI=1 npm' install",
    "env --split-string='npm install'",
    "bash bin/npm install",
    // Subcommands
    "npm --prefix web install",
    "npm --loglevel=error install",
    "npm --no-audit install",
    // Quotes
    "\"npm\" 'install'",
    "n\\pm in\"sta\"ll",
    "npm $'install'",
    "bash -c $'ls\\nnpm install'",
    // Comments and here-documents
    "npm install # as the README says",
    "# it's time\nnpm install",
    "echo a#b; npm install",
    "cat > notes.txt <<'END'\nit's (done\nEND\nnpm install",
    "cat <<END && npm install\ntext\nEND",
    "cat <<END\nit's $(npm install)\nEND",
    "git commit -m \"$(cat <<'END'\n1) Don't\nEND\n)\" && npm install",
    "echo \"it's $(npm install <<'END'\na \" and a ( and\n) a `\nEND\n)\"",
    "bash -c 'echo $(npm install <<END\nyes\nEND\n)'",
];

const DOES_NOT: &[&str] = &[
    // Other commands
    "",
    "npm test",
    "pnpm install",
    "npm installer",
    "npm-check install",
    "install npm",
    "npm run build && make install",
    "npm ls | grep install",
    "npm ls > install",
    "TOOL=npm make install",
    "$npm install",
    "for word in npm install; do :; done",
    "case npm in install) ls ;; esac",
    // Subcommands
    "npm help install",
    "npm run install",
    "npm --silent help install",
    "npm --prefix web help install",
    // Wrappers
    "uv add npm install",
    "uv run --with npm install",
    "python3 tool.py -m npm install",
    "flock npm install",
    "command -v npm install",
    "sudo -u npm install",
    "sudo -l npm install",
    "timeout 5 echo npm install",
    "xargs -I npm install",
    "bash setup.sh 'npm install'",
    "bash -c 'echo $1' sh 'npm install'",
    "python3 -c 'npm install'",
    "ssh build npm install",
    // Quotes
    "echo npm install",
    "git commit -m 'Stop calling npm install'",
    "git commit -m \"a; npm install; b\"",
    "grep -r \"npm install\" docs",
    "'npm install'",
    "npm run 'x install'",
    "echo '$(npm install)'",
    "echo '`npm install`'",
    "echo \"\\$(npm install) \\`npm install\\`\"",
    "echo a \\; npm install",
    "hint='npm install'",
    "cat <<< 'npm install'",
    // Comments and here-documents
    "# npm install",
    "ls # && npm install",
    "npm ls # install",
    "cat <<END\nnpm install\nEND",
    "cat <<-END\n\tnpm install\n\tEND",
    "cat <<'END'\n$(npm install)\n`npm install`\nEND",
    "cat <<\"END\" > setup.sh\nnpm install\nEND",
    "cat <<END\n\\$(npm install)\nEND",
    "git commit -m \"$(cat <<'END'\nDrop `npm install`\n\nnpm install is slow\nEND\n)\"",
    "git commit -m \"$(cat <<'END'\n1) Don't run `npm install`\nEND\n)\"",
    "git commit -m \"$(cat <<'END'\nSad :( (so, `npm install`\nEND\n)\"",
    "git commit -m \"$(cat <<'END'\nA 3\" disk, `npm install`, a 5' pole\nEND\n)\"",
    "git commit -m \"$(cat <<'END'\nDrop `npm install` (it's slow), we don't need it\nEND\n)\"",
    "cat <<'' ",
    "echo '$(npm install <<END\nyes\nEND\n)'",
];

#[test]
fn a_line_matches_only_if_it_runs_the_command() {
    let guard = guard(&["npm install"], &[], &[]).unwrap();
    for (lines, expected) in [(RUNS_IT, true), (DOES_NOT, false)] {
        for line in lines {
            assert!(commands(line).is_ok(), "{line}");
            let act = ToolEffect::Shell(line.to_string());
            assert_eq!(stops(&guard, act), expected, "{line}");
        }
    }
}

#[test]
fn globs_match_whole_arguments_in_their_order() {
    for (pattern, line, expected) in [
        ("git push --force*", "git push origin --force", true),
        (
            "git push --force*",
            "git -C x push --force-with-lease",
            true,
        ),
        ("git push --force*", "git --force push", false),
        ("git push --force*", "git push origin main", false),
        ("git push {-f,--force}", "git push -f", true),
        ("git push", "git stash push", false),
        ("git stash", "git log --grep stash", false),
        ("git stash", "git --no-pager log --grep stash", false),
        ("git {push,pull}", "git stash push", false),
        ("git *push", "git stash push", true),
        ("cargo test", "cargo +nightly test", true),
        ("make test", "make clean test", true),
        ("{go test,make check}", "make -j4 check", true),
        ("{go test, make check}", "go check", false),
        ("{npm,yarn} add", "yarn add x", true),
        ("cargo {test,nextest run}", "cargo nextest run", true),
        ("cargo {test,nextest run}", "cargo nextest list", false),
        ("python3* -V", "python3.12 -V", true),
        ("git add -A", "git add -a", false),
        ("git stash stash", "git stash", false),
        ("rm -*r* *.db", "rm -fr /var/lib/shop.db", true),
        ("git commit -m 'WIP *'", "git commit -m \"WIP $day\"", true),
        ("find ! -name", "find . -type f -name x", false),
        ("find -exec {}", "find . -exec rm {} +", true),
        ("./gradlew clean", "../gradlew clean", true),
        ("sudo", "sudo ls", true),
        ("psql \"*DROP TABLE*;\"", "psql -c 'DROP TABLE x;'", true),
        ("rm -*[rR]*", "rm -vRf build", true),
        ("cat ~/.ssh/*", "cat ~/.ssh/config", true),
        ("export DEBUG=*", "export DEBUG=\"1\"", true),
    ] {
        let guard = guard(&[pattern], &[], &[]).unwrap();
        let act = ToolEffect::Shell(line.into());
        assert_eq!(stops(&guard, act), expected, "{pattern} on {line}");
    }
}

#[test]
fn a_line_past_a_limit_is_not_read() {
    let nested = |open: &str, close: &str, depth: usize| {
        commands(&format!("{}ls{}", open.repeat(depth), close.repeat(depth)))
    };
    for (open, close) in [
        ("( :; ", " )"),
        ("{ ", "; }"),
        ("echo $(", ")"),
        ("echo ${a:-", "}"),
        ("if :; then ", "; fi"),
        ("while :; do ", "; done"),
        ("sudo ", ""),
    ] {
        assert!(nested(open, close, 16).is_ok(), "{open}");
        for depth in [17, 3000] {
            assert_eq!(
                nested(open, close, depth),
                Err(ShellParseError::TooDeep),
                "{open}"
            );
        }
    }
    assert_eq!(nested("ls; ", "", 1 << 18), Err(ShellParseError::TooLong));
    assert_eq!(
        commands("npm install 'left"),
        Err(ShellParseError::Unparsed)
    );
    assert!(nested("echo waiting for it; ", "", 40).is_ok());
}

#[test]
fn lines_that_are_begun_together_each_get_their_own_commands() {
    let (long, too_long) = ("ls; ".repeat(1 << 10), "ls; ".repeat(1 << 18));
    let lines = ["git push", &too_long, "if (", &long, "git push", "make"];
    let lists = CommandLists::default();
    let parser = ShellParser::new(&lists);
    for order in [[0, 1, 2, 3, 4, 5], [0, 5, 3, 3, 2, 1], [5, 4, 3, 2, 1, 0]] {
        parser.begin(&lines);
        for position in order {
            let line = lines[position];
            assert_eq!(parser.commands(line), commands(line), "{order:?}");
        }
    }
}

#[test]
fn an_edit_matches_by_its_file_and_the_text_that_it_adds() {
    for (glob, path, expected) in [
        ("**/*.generated.ts", "api.generated.ts", true),
        (
            "**/*.generated.ts",
            "/nowhere/src/shop/a/b.generated.ts",
            true,
        ),
        ("*.{lock,sum}", "web/yarn.lock", true),
        ("*.lock", "/elsewhere/yarn.lock", true),
        ("*.lock", "lock.rs", false),
        ("dist", "web/dist/app.js", true),
        ("dist/", "distance.js", false),
        ("src/**", "src/a/b.rs", true),
        ("src/**", "README.md", false),
        ("**/src/**", "README.md", false),
        ("./src/*.rs", "web/../src/a.rs", true),
        ("src/*.rs", "web/src/a.rs", false),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", true),
        ("[id].tsx", "pages/[id].tsx", true),
        ("[id].tsx", "/elsewhere/[id].tsx", true),
        ("[id]", "app/[id]/page.tsx", true),
        ("[id].tsx", "pages/[slug].tsx", false),
        ("/etc/**", "/etc/hosts", true),
    ] {
        let guard = guard(&[], &[glob], &[]).unwrap();
        let act = ToolEffect::replacing(path, "", "x");
        assert_eq!(stops(&guard, act), expected, "{glob} on {path}");
    }
    let guard = guard(&[], &["*.ts"], &[r"console\.log\(", r"(?i)^todo$"]).unwrap();
    for (path, old, new, expected) in [
        ("a.ts", "", "console.log(1)", true),
        ("a.ts", "", "x\r\nToDo\r\ny", true),
        (
            "a.ts",
            "console.log(1)",
            "console.log(1)\nconsole.log(1)",
            true,
        ),
        ("a.md", "", "console.log(1)", false),
        ("a.ts", "console.log(1)", "", false),
        ("a.ts", "console.log(1)\na", "console.log(1)\nb", false),
    ] {
        let act = ToolEffect::replacing(path, old, new);
        assert_eq!(stops(&guard, act), expected, "{path} {old} {new}");
    }
}

#[test]
fn a_patch_is_an_edit_of_each_file_that_it_names() {
    let patch = "*** Begin Patch\n*** Add File: a\n+one\n+*** Add File: x\n*** Update File: b\n\
                 *** Move to: c\n@@\n kept\n-old\n+two\n*** Delete File: d\n*** End Patch";
    let edits = [
        ("a", "one\n*** Add File: x"),
        ("b", ""),
        ("c", "two"),
        ("d", ""),
    ];
    let edits = edits.map(|(path, added)| ToolEffect::replacing(path, "", added));
    assert_eq!(ToolEffect::of_patch(patch), edits);
}

#[test]
fn a_pattern_that_could_not_work_is_refused() {
    for command in [
        "",
        "*",
        "--force",
        "CI=1 npm",
        "curl | sh",
        "rm 'a",
        "rm [a",
        "{npm,} i *{",
        "{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}",
        "*e*",
        "Bash(npm i:*)",
        "‘npm i’",
        "npm i, npm ci",
        "curl|sh",
        "echo \"it's\" | sh",
        "git commit -m #*",
        r#"echo \" | sh \""#,
    ] {
        assert!(guard(&[command], &[], &[]).is_err(), "{command}");
    }
    assert!(guard(&["git commit -m \"don't; x\""], &[], &[]).is_ok());
    assert!(guard(&[], &["!*.md"], &[]).is_err());
    assert!(guard(&[], &["*.{js"], &[]).is_err());
    assert!(guard(&[], &[], &["log("]).is_err());
    assert!(guard(&[], &[], &[]).is_err());
}

#[test]
fn a_guard_for_any_edit_at_all_is_known() {
    let is_wide = |path: &[&str], text: &[&str]| {
        let guard = guard(&[], path, text).unwrap();
        guard.matches_everything(Path::new("/nowhere/shop"))
    };
    for path in [
        "*", "**", "**/*", "*.*", "*/**", "*e*", "/**", "/nowhere", "./", "*.??", "*.???",
    ] {
        assert!(is_wide(&[path, "a.md"], &[]), "{path}");
    }
    for text in [
        ".",
        ".*",
        "^",
        r"\w+",
        r"\s",
        "e",
        "x|",
        r"[^\w\s]",
        "[;(=]",
        "^.{0,20}$",
    ] {
        assert!(is_wide(&[], &[text]) && is_wide(&["**"], &[text]), "{text}");
    }
    assert!(!is_wide(&["**"], &["dbg!"]) && !is_wide(&["*.lock"], &["."]));
}

#[test]
fn no_short_jumble_keeps_the_parser_busy() {
    #[rustfmt::skip]
    const PIECES: [&str; 28] = [
        "a", " ", " ", "\n", "\t", "<<", "<<-", "<<<", "''", "\"\"", "'", "\"", "\\", "`", "$(", "${",
        "$((", "$", "(", ")", "}", "#", ";", "|", "é", "99999999999>", "[[", "=",
    ];
    let cases = std::env::var("JUMBLES").map_or(5000, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..cases {
        let pieces = (0..random.usize(1..10)).map(|_| PIECES[random.usize(..PIECES.len())]);
        let line: String = pieces.collect();
        assert_ne!(commands(&line), Err(ShellParseError::TooSlow), "{line:?}");
    }
}

#[test]
fn an_escaped_quote_does_not_end_a_quoted_argument() {
    let guard = guard(&[r#"psql "a\"b;c""#], &[], &[]).unwrap();
    assert!(stops(&guard, ToolEffect::Shell(r#"psql 'a"b;c'"#.into())));
}
