//! Which workloads and contenders a run has.

use anyhow::{Result, ensure};

use crate::contender::Contender;
use crate::workloads::{self, GROUPS, Group, Workload};

#[derive(Debug)]
pub struct Step {
    pub group: &'static Group,
    pub workload: &'static Workload,
    pub contenders: Vec<Contender>,
}

/// The named groups and workloads in the order of the tables, with `only` these contenders.
///
/// No names means every group that runs unasked or, for a `listing`, every group.
pub fn choose(names: &[String], only: &[String], listing: bool) -> Result<Vec<Step>> {
    for name in names {
        let mut known = GROUPS.iter().map(|group| group.name).chain(workloads::all().map(|workload| workload.name));
        ensure!(known.any(|known| known == name), "no group or workload is named {name}; see --list");
    }
    let among = |names: &[String], name| names.iter().any(|given| given == name);
    let mut plan = Vec::new();
    for group in GROUPS {
        let whole = among(names, group.name) || names.is_empty() && (listing || !group.only_when_named);
        for workload in group.workloads().filter(|workload| whole || among(names, workload.name)) {
            let mut contenders = workload.contenders.to_vec();
            contenders.retain(|contender| only.is_empty() || among(only, contender.name));
            if !contenders.is_empty() {
                plan.push(Step { group, workload, contenders });
            }
        }
    }
    for name in only {
        ensure!(
            plan.iter().flat_map(|step| &step.contenders).any(|contender| contender.name == name),
            "no chosen workload has a contender named {name}; see --list"
        );
    }
    Ok(plan)
}

pub fn list(plan: &[Step]) {
    for steps in plan.chunk_by(|a, b| a.group.name == b.group.name) {
        println!("{}", steps[0].group.name);
        for Step { workload, contenders, .. } in steps {
            let names: Vec<_> = contenders.iter().map(|contender| contender.name).collect();
            println!("  {:<18} {}\n  {:<18} {}", workload.name, workload.load, "", names.join(","));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(names: &[&str]) -> Result<Vec<&'static str>> {
        let names: Vec<_> = names.iter().map(|&name| name.into()).collect();
        Ok(choose(&names, &[], false)?.iter().map(|step| step.workload.name).collect())
    }

    #[test]
    fn the_build_is_timed_only_when_named() {
        assert!(!chosen(&[]).unwrap().contains(&"build-echo"));
        assert_eq!(chosen(&["build", "echo", "build-echo"]).unwrap(), ["echo", "build-echo"]);
    }

    #[test]
    fn an_unknown_name_is_an_error() {
        assert!(chosen(&["echo", "ecko"]).is_err());
    }
}
