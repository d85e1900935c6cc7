mod base;
mod config;
mod scrub;

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::SUCCESS
}
