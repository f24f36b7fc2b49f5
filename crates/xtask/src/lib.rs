//! Set-up, the site and the checks. The end-to-end tests share its server and its search for a browser.

pub mod checks;
pub mod course;
pub mod server;
pub mod setup;
pub mod site;
