fn main() -> std::process::ExitCode {
    hypergrasp::finish(<hypergrasp::Command as clap::Parser>::parse().run())
}
