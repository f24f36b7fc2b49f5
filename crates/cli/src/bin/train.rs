fn main() -> std::process::ExitCode {
    hypergrasp::finish(<hypergrasp::Train as clap::Parser>::parse().run())
}
