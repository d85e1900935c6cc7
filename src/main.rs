fn main() -> std::process::ExitCode {
    reflect_drain::main()
}
