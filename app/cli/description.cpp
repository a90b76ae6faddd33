#include "app/cli/description.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <CLI/CLI.hpp>

#include <span>

namespace axiscope::cli {
namespace {

struct Option {
    /// Empty for a positional argument.
    std::vector<std::string> flags;
    /// What stands for its value. Empty if it takes none.
    std::string value;
    std::string help;
    bool isRequired = false;
    std::vector<std::string> choices;
};

struct Command {
    /// Empty for the program itself.
    std::string name;
    std::string help;
    std::vector<Option> options;
};

Option optionOf(const CLI::Option& defined)
{
    Option option{.help = defined.get_description(), .isRequired = defined.get_required()};
    for (const std::string& name : defined.get_snames())
        option.flags.push_back("-" + name);
    for (const std::string& name : defined.get_lnames())
        option.flags.push_back("--" + name);
    // CLI11 appends what it checks, as in "TEXT:{light,dark}".
    const std::string type = defined.get_type_name();
    if (const size_t list = type.find(":{"); list != std::string::npos && type.ends_with('}'))
        option.choices = split(type.substr(list + 2, type.size() - list - 3), ',');
    option.value = option.flags.empty()                    ? defined.get_name()
                   : defined.get_items_expected_max() == 0 ? ""
                   : option.choices.empty()                ? type.substr(0, type.find(':'))
                                                           : join(option.choices, "|");
    return option;
}

/// The program first.
std::vector<Command> commandsOf(const CLI::App& app)
{
    std::vector<const CLI::App*> apps = app.get_subcommands([](const CLI::App*) { return true; });
    apps.insert(apps.begin(), &app);
    std::vector<Command> commands;
    for (const CLI::App* one : apps) {
        commands.push_back({one == &app ? "" : one->get_name(), one->get_description()});
        for (const CLI::Option* option : one->get_options())
            commands.back().options.push_back(optionOf(*option));
    }
    return commands;
}

std::string subcommandsIn(const std::vector<Command>& commands, std::string_view separator)
{
    return join(std::span(commands).subspan(1), separator, std::mem_fn(&Command::name));
}

std::string escaped(std::string_view text, std::string_view special)
{
    std::string result;
    for (const char letter : text)
        result += special.find(letter) == std::string::npos ? std::string{letter} : std::string{'\\', letter};
    return result;
}

std::string singleQuoted(std::string_view text)
{
    return "'" + join(split(text, '\''), "'\\''") + "'";
}

std::string manualPage(const CLI::App& app, const std::vector<Command>& commands)
{
    // A line that starts with a dot would be a request.
    const auto roff = [](std::string_view text) { return "\\&" + escaped(text, "\\-"); };
    const auto spelled = [&](const Option& option) {
        const std::string flags = option.flags.empty() ? "" : "\\fB" + roff(join(option.flags, ", ")) + "\\fR ";
        return flags + "\\fI" + roff(option.value) + "\\fR";
    };
    std::string synopsis;
    std::string sections;
    for (const Command& command : commands) {
        synopsis += fmt::format(".br\n\\fBaxiscope{}\\fR", command.name.empty() ? "" : " " + command.name);
        sections += command.name.empty() ? ".SH OPTIONS\n"
                                         : fmt::format(".SH \"axiscope {}\"\n{}.\n", command.name, roff(command.help));
        std::vector<std::string> shared;
        for (const Option& option : command.options) {
            if (option.isRequired || option.flags.empty())
                synopsis += fmt::format(fmt::runtime(option.isRequired ? " {}" : " [{}]"), spelled(option));
            const auto isSame = [&](const Option& other) {
                return other.flags == option.flags && other.help == option.help;
            };
            if (!command.name.empty() && !option.flags.empty() && std::ranges::any_of(commands[0].options, isSame))
                shared.push_back(option.flags.back());
            else
                sections += fmt::format(".TP\n{}\n{}\n", spelled(option), roff(option.help));
        }
        synopsis += " [\\fIOPTIONS\\fR]\n";
        sections += shared.empty() ? "" : fmt::format(".PP\nAs above: {}.\n", roff(join(shared, ", ")));
    }
    return fmt::format(".TH AXISCOPE 1 \"\" \"Axiscope " AXISCOPE_VERSION "\"\n.nh\n.ad l\n.SH NAME\n"
                       "axiscope \\- view, compare and convert neural networks\n.SH SYNOPSIS\n{}.SH DESCRIPTION\n{}\n"
                       ".PP\n{}\n{}.SH \"SEE ALSO\"\nThe manual, in \\fIshare/doc/axiscope\\fR.\n",
                       synopsis, roff(commands[0].help), join(split(app.get_footer(), '\n'), "\n.br\n", roff),
                       sections);
}

std::string forBash(const std::vector<Command>& commands)
{
    std::string choices;
    std::string flags;
    for (const Command& command : commands) {
        std::vector<std::string> all;
        for (const Option& option : command.options) {
            std::ranges::copy(option.flags, std::back_inserter(all));
            if (!option.choices.empty())
                choices += fmt::format("        {}:{}) words='{}' ;;\n", command.name, option.flags.back(),
                                       join(option.choices, " "));
        }
        flags += fmt::format("        {}:*:-*) words='{}' ;;\n", command.name, join(all, " "));
    }
    return fmt::format(R"(_axiscope() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} command='' words=''
    case ${{COMP_WORDS[1]}} in
        {}) ((COMP_CWORD == 1)) || command=${{COMP_WORDS[1]}} ;;
    esac
    case $command:$before in
{}    esac
    case $command:$before:$word in
{}    esac
    COMPREPLY=()
    if ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
        words='{}'
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -- "$word")
    fi
    mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _axiscope axiscope
)",
                       subcommandsIn(commands, "|"), choices, flags, subcommandsIn(commands, " "));
}

std::string forZsh(const std::vector<Command>& commands)
{
    const auto arguments = [](const Command& command) {
        std::string text = "_arguments";
        for (const Option& option : command.options) {
            const std::string action = option.choices.empty() ? "_files" : "(" + join(option.choices, " ") + ")";
            for (const std::string& flag : option.flags)
                text += " \\\n    " + singleQuoted(fmt::format("*{}[{}]{}", flag, escaped(option.help, "\\[]:"),
                                                               option.value.empty() ? "" : ":value:" + action));
        }
        return text + " \\\n    '*:file:_files'";
    };
    std::string text = "#compdef axiscope\n(( CURRENT > 2 )) && case $words[2] in\n";
    for (const Command& command : std::span(commands).subspan(1))
        text += fmt::format("{}) shift words; (( CURRENT-- )); {}\n    return ;;\n", command.name, arguments(command));
    return text + fmt::format("esac\n(( CURRENT == 2 )) && compadd {}\n{}\n", subcommandsIn(commands, " "),
                              arguments(commands[0]));
}

std::string forFish(const std::vector<Command>& commands)
{
    std::string text;
    for (const Command& command : commands) {
        if (!command.name.empty())
            text += fmt::format("complete -c axiscope -n __fish_use_subcommand -a {} -d {}\n", command.name,
                                singleQuoted(command.help));
        const std::string condition = command.name.empty()
                                          ? "not __fish_seen_subcommand_from " + subcommandsIn(commands, " ")
                                          : "__fish_seen_subcommand_from " + command.name;
        for (const Option& option : command.options) {
            const std::string flags = join(option.flags, " ", [](const std::string& flag) {
                return flag.starts_with("--") ? "-l " + flag.substr(2) : "-s " + flag.substr(1);
            });
            const std::string value = option.value.empty()     ? ""
                                      : option.choices.empty() ? " -r"
                                                               : " -x -a '" + join(option.choices, " ") + "'";
            if (!flags.empty())
                text += fmt::format("complete -c axiscope -n '{}' {}{} -d {}\n", condition, flags, value,
                                    singleQuoted(option.help));
        }
    }
    return text;
}

} // namespace

std::string describe(const CLI::App& app, std::string_view form)
{
    const std::vector<Command> commands = commandsOf(app);
    return form == "man"    ? manualPage(app, commands)
           : form == "bash" ? forBash(commands)
           : form == "zsh"  ? forZsh(commands)
                            : forFish(commands);
}

} // namespace axiscope::cli
