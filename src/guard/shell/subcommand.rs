//! Finds a command's subcommand, which options may come before.

use crate::config::commands::CommandLists;

/// Returns the positions of the arguments that may be the subcommand.
///
/// That is the first plain word. If it follows an option, it may be that option's value, so the next
/// plain word counts too: `git -C web push` gives `web` and `push`. A variable may stand for options, so
/// it does not end the search either.
pub fn places(arguments: &[String], lists: &CommandLists) -> Vec<usize> {
    let mut places = Vec::new();
    let mut may_be_a_value = false;
    for (position, word) in arguments.iter().enumerate() {
        if word.starts_with(['-', '+']) {
            may_be_a_value =
                word.starts_with('-') && !word.contains('=') && !lists.switches.contains(word);
            continue;
        }
        places.push(position);
        if !may_be_a_value && !word.starts_with(['$', '`']) {
            break;
        }
        may_be_a_value = false;
    }
    places
}
