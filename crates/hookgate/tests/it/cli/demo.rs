use std::{fs, path::Path};

use super::shell::{Running, Shell, eventually};

#[test]
fn the_demo_has_real_traffic_and_leaves_nothing_behind() {
    for signal in ["INT", "TERM", "HUP"] {
        let shell = Shell::on_sqlite();
        let mut command = shell.command("demo");
        command.env("TMPDIR", shell.path("")).env("HOOKGATE_DATABASE_URL", "not for the demo");
        let mut demo = Running::start(&mut command);
        let console = demo.after("Console ");
        let gateway =
            format!("--gateway {} --key {}", console.replace("/ui", ""), demo.after("Key "));

        for list in [
            "deliveries list --status succeeded --endpoint billing",
            "deliveries list --status succeeded --endpoint stripe-handler",
            "deliveries list --tenant acme",
            "dead-letters list",
            "sources rejections 1",
        ] {
            eventually(|| list.into(), || shell.list(&format!("{list} {gateway}")).pop());
        }
        let folder = demo.after("tail --data-dir");
        shell.ok(&format!("events list --data-dir {folder}"));
        let address_file = Path::new(folder.trim_matches('\'')).join("url");

        // Twice, as an impatient person would. The first removes the address from the folder.
        demo.send(signal);
        eventually(|| "it to start stopping".into(), || (!address_file.exists()).then_some(()));
        assert!(demo.signal(signal).success(), "{}", demo.printed());
        assert_eq!(fs::read_dir(shell.path("")).unwrap().count(), 0);
    }
}
