//! The overview: whether the drain works, whether its notes help, and what it spends.

mod effect;
mod health;
mod spend;

use maud::html;
use serde::Deserialize;

use super::action::{self, ActionResult};
use super::layout::{NavSection, PageContext};
use crate::drain::pause;
use crate::sys::text;
use crate::ui::web::receipts::Undo;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Overview)?;
    let dashboard = call
        .site
        .dashboard(visit.app, &visit.library, visit.stamp)?;
    let content = html! {
        h1 { "Overview" }
        (health::summary(&visit, &dashboard))
        div.columns {
            (effect::learned(&visit, &dashboard))
            (effect::caught(&visit, &dashboard))
            (effect::repeated(&visit, &dashboard))
        }
        div.columns {
            section #caps .card data-live { (spend::caps(&visit, &dashboard.status)) }
            section #spend .card data-live { (spend::dollars_chart(&dashboard)) }
            section #outcomes .card data-live { (spend::sessions_chart(&dashboard.status)) }
        }
        (health::errors(&visit, &dashboard.errors))
    };
    visit.show_with_checks("Overview", &content, &dashboard.checks)
}

#[derive(Deserialize)]
struct OverviewForm {
    change: OverviewAction,
    /// The ids of the errors that the page showed, which are those to acknowledge.
    #[serde(default, rename = "id")]
    ids: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OverviewAction {
    Pause,
    Resume,
    Acknowledge,
}

pub fn change(call: &HttpRequest) -> ActionResult {
    let OverviewForm { change, ids } = call.parse_form()?;
    if change == OverviewAction::Acknowledge {
        return acknowledge(call, ids);
    }
    let (paused, was_paused) = (
        change == OverviewAction::Pause,
        call.app.state.pause.exists(),
    );
    pause::set_paused(&call.app, paused)?;
    let sentence = match (was_paused, paused) {
        (false, true) => "Paused learning.",
        (true, false) => "Resumed learning.",
        (true, true) => "Learning was paused already.",
        (false, false) => "Learning was not paused.",
    };
    let undo = (paused != was_paused).then_some(Undo::SetPaused(was_paused));
    action::done(sentence.into(), undo, "overview")
}

fn acknowledge(call: &HttpRequest, mut ids: Vec<String>) -> ActionResult {
    let errors = &call.app.state.errors;
    let open = errors.unacked();
    ids.retain(|id| open.iter().any(|record| record.id == *id));
    // To `ack`, no ids would mean all errors.
    if ids.is_empty() {
        return Err(HttpError::conflict(
            "These errors were acknowledged already.",
        ));
    }
    let sentence = format!(
        "Acknowledged {}.",
        text::counted(errors.ack(&ids)?, "error")
    );
    action::done(sentence, Some(Undo::Unacknowledge(ids)), "overview")
}
