mod app;
mod base;
mod cascade;
mod config;
mod scrub;
mod state;
mod transcript;
mod writer;

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::SUCCESS
}
