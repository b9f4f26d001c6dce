// SPDX-License-Identifier: MIT
//! Types that mirror khprof.h, and the test that they do.

/// Declares structs that C lays out, each under the name of its C type.
macro_rules! c_structs {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident = $c:literal {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$meta])*
        #[repr(C)]
        $vis struct $name {
            $($(#[$field_meta])* $field_vis $field: $type,)*
        })*

        #[cfg(test)]
        #[test]
        fn structs_match_the_header() {
            use std::mem::{align_of, size_of, MaybeUninit};

            let mut facts = Vec::new();
            $(
                let value = MaybeUninit::<$name>::uninit();
                let base = value.as_ptr();

                facts.push((format!("sizeof({})", $c), size_of::<$name>()));
                facts.push((format!("_Alignof({})", $c), align_of::<$name>()));
                $(
                    // SAFETY: only the address is taken.
                    let field = unsafe { std::ptr::addr_of!((*base).$field) };
                    let (c, name) = ($c, stringify!($field));

                    facts.push((format!("offsetof({c}, {name})"), field as usize - base as usize));
                    facts.push((format!("sizeof((({c} *)0)->{name})"), size_of::<$type>()));
                )*
            )*
            assert_eq!($crate::layout::tests::check(&facts), Ok(()));
        }
    };
}

#[cfg(test)]
pub mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use crate::*;

    /// Has the C compiler confirm that each expression has its value.
    pub fn check(facts: &[(String, usize)]) -> Result<(), String> {
        let include = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/c/include");
        let mut compiler = Command::new("cc")
            .args([include, "-includekhprof.h", "-fsyntax-only", "-xc", "-"])
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let source = facts.iter().fold(String::new(), |source, (text, value)| {
            format!("{source}_Static_assert({text} == {value}U, \"{text}\");\n")
        });

        write!(compiler.stdin.take().unwrap(), "{source}").unwrap();
        match compiler.wait_with_output().unwrap() {
            output if output.status.success() => Ok(()),
            output => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
        }
    }

    #[test]
    fn a_wrong_size_is_noticed() {
        let message = check(&[("sizeof(khprof_stage_t)".to_owned(), 8)]).unwrap_err();

        assert!(message.contains("sizeof(khprof_stage_t)"), "{message}");
    }

    #[test]
    fn constants_match_the_header() {
        let mut facts = Vec::new();
        let mut add = |name: String, value| facts.push((format!("KHPROF_{name}"), value));

        macro_rules! add_each {
            ($prefix:literal, $type:ident: $($item:ident)*) => {$(
                add(concat!($prefix, stringify!($item)).to_uppercase(), $type::$item as usize);
            )*};
        }
        add_each!("UNIT_", Unit: Count Bytes Nanoseconds Milliseconds);
        add_each!("STATE_", State: Created Acquiring Scanning Resolving Verifying Reporting);
        add_each!("STATE_", State: Completed Failed);
        add_each!("STATE_", Status: Completed Failed);
        add_each!("MODE_", Mode: Userspace Module);
        add_each!("DETAIL_", Detail: Basic Io);
        add_each!("ORIGIN_", Origin: Root Decoded Derived Retried);
        add_each!("KIND_", Kind: Counter Gauge Distribution);
        add_each!("", sys: REQUIRE_MODULE NO_MODULE THREAD_CPU_CLOCK TIMELINE HARDWARE_COUNTERS);
        add_each!("", sys: STAGE_LOG ALLOW_EXPERIMENTS PERF_EVENTS);
        add_each!("", sys: SPAN_BLOCKED SPAN_SERIAL NO_ITEM UNKNOWN);
        for (name, measure) in [
            ("CALLS", Measure::CALLS),
            ("WALL_TIME", Measure::WALL_TIME),
            ("CPU_TIME", Measure::CPU_TIME),
            ("ALLOCATIONS", Measure::ALLOCATIONS),
            ("HEAP", Measure::HEAP),
            ("ALL", Measure::ALL),
        ] {
            add(format!("MEASURE_{name}"), measure.0 as usize);
        }
        add("NAME_MAX".to_owned(), NAME_MAX);
        add("JOB_NAME_MAX".to_owned(), sys::JOB_NAME_MAX);
        add("INDEXED_SLOTS".to_owned(), IndexedCounter::SLOTS as usize);
        for (name, cause) in RetryCause::PREDEFINED {
            let symbol = name.to_uppercase().replace('-', "_");

            add(format!("RETRY_{symbol}"), cause.0 as usize);
        }
        assert_eq!(check(&facts), Ok(()));
    }

    #[test]
    fn every_function_of_the_header_is_bound() {
        let bindings = include_str!("sys.rs");
        let headers = concat!(
            include_str!("../c/include/khprof.h"),
            include_str!("../c/include/khprof_inline.h")
        );
        // A long return type has a line to itself.
        let headers = headers.replace("*\nkhprof_", "*khprof_");
        let declared: Vec<_> = headers
            .lines()
            .filter(|line| line.starts_with("KHPROF_API ") || line.starts_with("KHPROF_CALL "))
            .filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next())
            // This one serves the C macros alone. `Named` keeps its own handle.
            .filter(|name| *name != "khprof_call_site_define")
            .collect();

        assert!(declared.contains(&"khprof_start") && declared.contains(&"khprof_call_add"));
        for name in declared {
            assert!(bindings.contains(&format!("fn {name}(")), "{name}");
        }
    }
}
