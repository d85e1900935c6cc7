//! Renders a note's Markdown as sanitized HTML, which runs no script and loads no resource.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::sys::text;

const MAX_CHARS: usize = 20_000;
/// The most HTML to render; past it the source is shown as plain text. A little Markdown can expand
/// greatly, as when a long URL is referenced many times.
const MAX_HTML_BYTES: usize = 150_000;
const LINKED_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

pub fn render(source: &str) -> Markup {
    let shown = text::head(source, MAX_CHARS);
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, sanitized_events(shown).into_iter());
    html! {
        div.markdown {
            @if rendered.len() > MAX_HTML_BYTES { pre { (shown) } } @else { (PreEscaped(rendered)) }
        }
        @if shown.len() < source.len() {
            p.faint { "The rest is too long to show here. It is in the note's file." }
        }
    }
}

fn sanitized_events(source: &str) -> Vec<Event<'_>> {
    let mut events = Vec::new();
    // A stack with an item for each open link or image: whether it is rendered as a link.
    let mut is_linked = Vec::new();
    for event in Parser::new_ext(
        source,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
    ) {
        match event {
            Event::Start(
                Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                }
                | Tag::Image {
                    link_type,
                    dest_url,
                    title,
                    id,
                },
            ) => {
                let is_safe = LINKED_SCHEMES.iter().any(|it| dest_url.starts_with(it));
                is_linked.push(is_safe);
                if is_safe {
                    events.push(Event::Start(Tag::Link {
                        link_type,
                        dest_url,
                        title,
                        id,
                    }));
                }
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if is_linked.pop() == Some(true) {
                    events.push(Event::End(TagEnd::Link));
                }
            }
            other => events.push(sanitize_event(other)),
        }
    }
    events
}

fn sanitize_event(event: Event<'_>) -> Event<'_> {
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        // A note's headings all become `h3`, to rank below the page's own.
        Event::Start(Tag::Heading { .. }) => Event::Start(Tag::Heading {
            level: HeadingLevel::H3,
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        }),
        Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H3)),
        // An alignment would be a `style` attribute, which the content security policy forbids.
        Event::Start(Tag::Table(columns)) => {
            Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn only_formatting_and_links_to_the_web_become_html() {
        for (source, expected) in [
            (
                "a <b onclick=x>b</b>",
                "<p>a &lt;b onclick=x&gt;b&lt;/b&gt;</p>",
            ),
            (
                "<script>x</script>",
                "<p>&lt;script&gt;x&lt;/script&gt;</p>",
            ),
            ("[a](javascript:x)", "<p>a</p>"),
            ("[a](&#106;avascript:x)", "<p>a</p>"),
            (
                "[a](data:text/html,x) [b](act) [c](//example.com)",
                "<p>a b c</p>",
            ),
            ("<javascript:x>", "<p>javascript:x</p>"),
            ("![a](icon.svg)", "<p>a</p>"),
            (
                "![a](https://example.com/a.png)",
                r#"<p><a href="https://example.com/a.png">a</a></p>"#,
            ),
            (
                "[![a](x)](https://example.com)",
                r#"<p><a href="https://example.com">a</a></p>"#,
            ),
            ("# a", "<h3>a</h3>"),
            ("1. a", "<ol><li>a</li></ol>"),
            (
                "|a|\n|-:|",
                "<table><thead><tr><th>a</th></tr></thead><tbody></tbody></table>",
            ),
        ] {
            let rendered = render(source).0.replace('\n', "");
            assert_eq!(
                rendered,
                format!(r#"<div class="markdown">{expected}</div>"#)
            );
        }
    }

    #[test]
    fn any_text_gives_html_of_bounded_size() {
        let often = format!(
            "[a]: https://example.com/{}\n\n{}",
            "x".repeat(9000),
            "[a] ".repeat(2000)
        );
        for source in [often, "\"".repeat(1 << 20), ">".repeat(1 << 20)] {
            assert!(render(&source).0.len() < 160_000);
        }
    }
}
