//! A model API on the loopback interface, for the real agent CLIs.

use std::sync::{Arc, Mutex};

use tiny_http::{Header, Response, Server};

use super::*;

#[derive(Clone)]
pub enum Step {
    Say(String),
    /// A reply whose usage says that the context is full; not in Anthropic's protocol.
    FillContext,
    /// A tool call. For Codex, the name is `NAMESPACE/NAME`.
    Tool(&'static str, Value),
    /// A call of a tool that takes plain text; only in OpenAI's protocols.
    Freeform(&'static str, String),
    Fail(u16, &'static str, &'static str),
}

impl Step {
    pub fn answer(actions: &[Value]) -> Self {
        Self::Say(json!({"actions": actions}).to_string())
    }
}

type Script = Box<dyn FnMut(&str) -> Step + Send>;

struct Shared {
    script: Script,
    requests: Vec<String>,
}

pub struct MockApi {
    pub url: String,
    server: Arc<Server>,
    shared: Arc<Mutex<Shared>>,
}

pub fn is_writers(request: &str) -> bool {
    request.contains("Process the transcript at:")
}

impl MockApi {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let shared = Arc::new(Mutex::new(Shared {
            script: Box::new(|_| Step::Say("Done.".into())),
            requests: Vec::new(),
        }));
        let api = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            shared: shared.clone(),
        };
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = std::io::read_to_string(request.as_reader()).unwrap_or_default();
                let (status, kind, text) = respond(
                    request.url().split('?').next().unwrap(),
                    body,
                    &mut shared.lock().unwrap(),
                );
                let response = Response::from_string(text).with_status_code(status);
                let _ = request.respond(
                    response.with_header(Header::from_bytes("content-type", kind).unwrap()),
                );
            }
        });
        api
    }

    /// `script` is given the body of each model request.
    pub fn replies(&self, script: impl FnMut(&str) -> Step + Send + 'static) {
        self.shared.lock().unwrap().script = Box::new(script);
    }

    /// The writer gets `step`, and a session a plain reply.
    pub fn tells_writer(&self, step: Step) {
        self.replies(move |request| {
            if is_writers(request) {
                step.clone()
            } else {
                Step::Say("Done.".into())
            }
        });
    }

    /// The requests since the last time that they were taken.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.lock().unwrap().requests)
    }
}

impl Drop for MockApi {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn respond(path: &str, body: String, shared: &mut Shared) -> (u16, &'static str, String) {
    let protocol = match path.rsplit('/').next().unwrap() {
        "messages" => anthropic,
        "responses" => openai_responses,
        "completions" => openai_chat,
        method if method.to_lowercase().ends_with("generatecontent") => google,
        _ => return (404, "application/json", "{}".into()),
    };
    let step = (shared.script)(&body);
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    shared.requests.push(body);
    if let Step::Fail(status, kind, message) = step {
        return (
            status,
            "application/json",
            json!({"type": "error", "error": {"type": kind, "message": message}}).to_string(),
        );
    }
    let (whole, events) = protocol(
        &step,
        &request["model"],
        &format!("{:016x}", fastrand::u64(..)),
    );
    if request["stream"] != true && !path.contains(":stream") {
        return (200, "application/json", whole.to_string());
    }
    let event = |event: &Value| match (event["type"].as_str(), event.as_str()) {
        (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
        (_, Some(word)) => format!("data: {word}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    (200, "text/event-stream", events.iter().map(event).collect())
}

fn said(step: &Step) -> &str {
    if let Step::Say(text) = step {
        text
    } else {
        "Done."
    }
}

fn input_tokens(step: &Step) -> u64 {
    if let Step::FillContext = step {
        200_000
    } else {
        1000
    }
}

fn anthropic(step: &Step, model: &Value, id: &str) -> (Value, Vec<Value>) {
    let (block, filled, delta, stop) = match step {
        Step::Tool(name, input) => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
            json!({"input": input}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        _ => (
            json!({"type": "text", "text": ""}),
            json!({"text": said(step)}),
            json!({"type": "text_delta", "text": said(step)}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1000, "output_tokens": 50});
    let message = json!({"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage});
    let events = vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}}),
        json!({"type": "message_stop"}),
    ];
    (
        with(
            message,
            json!({"content": [with(block, filled)], "stop_reason": stop}),
        ),
        events,
    )
}

fn openai_responses(step: &Step, _model: &Value, id: &str) -> (Value, Vec<Value>) {
    let item = match step {
        Step::Tool(name, input) => {
            let (namespace, name) = name.split_once('/').unwrap();
            json!({"type": "function_call", "namespace": namespace, "name": name, "call_id": id, "arguments": input.to_string()})
        }
        Step::Freeform(name, input) => {
            json!({"type": "custom_tool_call", "name": name, "call_id": id, "input": input})
        }
        _ => {
            json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": [{"type": "output_text", "text": said(step)}]})
        }
    };
    let tokens = input_tokens(step);
    let usage = json!({"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens});
    let response = json!({"id": format!("resp_{id}"), "output": [item], "usage": usage});
    let events = vec![
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": response}),
    ];
    (response, events)
}

fn openai_chat(step: &Step, model: &Value, id: &str) -> (Value, Vec<Value>) {
    let calling = |kind: &str, call: Value| {
        let call = json!({"index": 0, "id": id, "type": kind, kind: call});
        (
            json!({"role": "assistant", "tool_calls": [call]}),
            "tool_calls",
        )
    };
    let (message, finish) = match step {
        Step::Tool(name, input) => calling(
            "function",
            json!({"name": name, "arguments": input.to_string()}),
        ),
        Step::Freeform(name, input) => calling("custom", json!({"name": name, "input": input})),
        _ => (json!({"role": "assistant", "content": said(step)}), "stop"),
    };
    let tokens = input_tokens(step);
    let usage = json!({"prompt_tokens": tokens, "completion_tokens": 0, "total_tokens": tokens});
    let reply = |object: &str, key: &str| json!({"id": id, "object": object, "created": 1, "model": model, "usage": usage, "choices": [{"index": 0, key: message, "finish_reason": finish}]});
    (
        reply("chat.completion", "message"),
        vec![reply("chat.completion.chunk", "delta"), json!("[DONE]")],
    )
}

fn google(step: &Step, _model: &Value, _id: &str) -> (Value, Vec<Value>) {
    let part = match step {
        Step::Tool(name, input) => json!({"functionCall": {"name": name, "args": input}}),
        _ => json!({"text": said(step)}),
    };
    let tokens = input_tokens(step);
    let reply = json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": 0, "totalTokenCount": tokens},
    });
    (reply.clone(), vec![reply])
}
