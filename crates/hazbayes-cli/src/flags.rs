//! The library's named options, as flags.

use std::any::type_name;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use hazbayes::{Setting, Settings};

/// One flag for each option of `T`, except where the command already has a flag of that name.
pub(crate) struct Flags<T>(pub(crate) T);

fn id<T>(setting: &Setting<T>) -> String {
    format!("{}::{}", type_name::<T>(), setting.name)
}

fn flag<T>(setting: &Setting<T>) -> Arg {
    let flag =
        Arg::new(id(setting)).long(setting.name).help(setting.help).help_heading(setting.topic);
    if setting.is_switch() {
        return flag.action(ArgAction::Set).num_args(0).default_missing_value("true");
    }
    let action = if setting.repeats() { ArgAction::Append } else { ArgAction::Set };
    // A list such as `-1,1`, or `-arm > 1`, is not a number to clap, which would take it for a flag.
    let is_list = setting.value.contains(',') || setting.value.ends_with(" ...");
    flag.value_name(setting.value.trim_end_matches(" ..."))
        .action(action)
        .allow_negative_numbers(true)
        .allow_hyphen_values(is_list)
}

impl<T: Settings> Args for Flags<T> {
    fn augment_args(command: Command) -> Command {
        T::ALL.iter().fold(command, |command, setting| {
            let taken = command.get_arguments().any(|other| other.get_long() == Some(setting.name));
            if taken { command } else { command.arg(flag(setting)) }
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Settings> FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(T::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for setting in T::ALL {
            for value in
                matches.try_get_many::<String>(&id(setting)).into_iter().flatten().flatten()
            {
                let set = self.0.set(setting.name, value);
                set.map_err(|error| clap::Error::raw(ErrorKind::ValueValidation, error))?;
            }
        }
        Ok(())
    }
}
