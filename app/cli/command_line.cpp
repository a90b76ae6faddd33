#include "app/cli/command_line.h"

#include "app/cli/commands.h"
#include "app/cli/description.h"
#include "core/support/interruption.h"
#include "core/support/platform/process.h"
#include "core/support/protected_files.h"
#include "core/support/text.h"

#include <CLI/CLI.hpp>

#include <cstring>
#include <iostream>

namespace axiscope {
namespace {

constexpr int badInput = 2;

class CommandLine {
public:
    using Command = int (*)(const cli::Options&, const Toolbox&);

    CommandLine()
    {
        app_.set_version_flag("--version", "Axiscope " AXISCOPE_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer("Without a subcommand, Axiscope opens its window. Each subcommand has its own --help.\n"
                    "Exit status: 0 done; 1 a difference or an error in the model; 2 bad input or usage.\n\n"
                    "Examples:\n"
                    "  axiscope model.onnx\n"
                    "  axiscope diff original.keras port.onnx --fix repaired.onnx\n"
                    "  axiscope edit model.onnx --set conv1.padding=0:1,0:1 -o fixed.onnx\n"
                    "  axiscope export model.onnx --target web -o site");
        app_.get_formatter()->column_width(32);
        app_.get_formatter()->label("TEXT", "");
        app_.add_option("MODEL", options_.model, "The model or the workspace to open");
        app_.add_option("OTHER", options_.other, "A second model, to compare with the first");
        addModelOptions(app_);
        app_.add_option("--screenshot", options_.screenshot,
                        "Save the window as a PNG once the graph is drawn, and exit")
            ->type_name("F.png");
        app_.add_option("--select", options_.select, "Select this node")->type_name("NODE");
        app_.add_option("--size", options_.size, "The window's width and height")->type_name("WxH");
        app_.add_flag("--expand", options_.expands, "The same as --level nodes");
        app_.add_option("--zoom", options_.zoom, "Up to 400, or 0 for the whole graph")
            ->type_name("PERCENT")
            ->check(CLI::Range(0.0, 400.0).description(""));
        addTheme(app_);
        app_.add_option("--describe", description_, "Print the manual page, or a shell's completions")
            ->type_name("FORM")
            ->check(CLI::IsMember({"man", "bash", "zsh", "fish"}));

        addCommand("info", "Describe the model and every variable", cli::info);
        addInputs(addCommand("check", "List what is wrong or suspicious in the model", cli::check));
        addDiff();
        addTheme(addOutput(addCommand("render", "Draw the whole graph", cli::render),
                           "A .svg, .png, .pdf, .html or .dot file"));

        CLI::App& run = addOutput(addCommand("run", "Run the model and write its outputs as .npy files", cli::run),
                                  "The folder for output_0.npy, ...");
        addInputs(run);
        addRepeated(run, "--variable", options_.variables, "NAME", "Also write this variable, as variable_0.npy, ...");

        CLI::App& passes = addCommand("passes", "List the rewrites that the passes make", cli::passes);
        passes.get_option("MODEL")->required(false);
        passes.add_flag("--verify", options_.verify, "Check each rewrite numerically");
        passes.add_flag("--list", options_.list, "Describe the passes instead");
        addInputs(passes);

        addEdit();
        addExport();

        CLI::App& extract = addOutput(addCommand("extract", "Save the part between variables as a model", cli::extract),
                                      "The file to write, in the format of its extension");
        addRepeated(extract, "--from", options_.from, "NAME", "A variable to start from; by default the inputs");
        addRepeated(extract, "--to", options_.to, "NAME", "A variable to end at");

        app_.add_subcommand("operators", "List the supported operators, in Markdown")->callback([this] {
            command_ = cli::operators;
        });
    }

    void warmUpFormats(const std::vector<std::string_view>& arguments) const
    {
        for (const Format& format : toolbox_.formats) {
            const auto namesItsFile = [&](std::string_view argument) {
                return std::ranges::any_of(format.extensions, [&](const auto& end) { return argument.ends_with(end); });
            };
            if (format.warmUp && std::ranges::any_of(arguments, namesItsFile))
                format.warmUp();
        }
    }

    int execute(int argc, char** argv)
    {
        if (argc > 1)
            refuseUnknownSubcommand(argv[1]);
        try {
            app_.parse(argc, argv);
        } catch (const CLI::ParseError& error) {
            if (std::ostringstream help; error.get_exit_code() == 0) {
                app_.exit(error, help);
                fmt::print("{}", help.str());
                return 0;
            }
            std::cerr << "axiscope: " << error.what() << "\nRun with --help to see the usage.\n";
            return badInput;
        }
        if (!description_.empty()) {
            fmt::print("{}", cli::describe(app_, description_));
            return 0;
        }
        const ProtectedFiles everythingRead;
        return inFile(options_.model, [&] { return command_(options_, toolbox_); });
    }

private:
    /// A mistyped one would be taken for a model, and open the window.
    void refuseUnknownSubcommand(const std::string& word)
    {
        const std::vector<CLI::App*> all = app_.get_subcommands([](CLI::App*) { return true; });
        const auto nameOf = [](const CLI::App* app) { return app->get_name(); };
        std::error_code ignored;
        if (!word.empty() && !word.starts_with('-') && word.find_first_of("./") == std::string::npos &&
            std::ranges::count(all, word, nameOf) == 0 && !std::filesystem::exists(word, ignored))
            throw Diagnostic(fmt::format("axiscope: {} is neither a subcommand nor a file.", quote(word)),
                             fmt::format("Use one of {}, or --help.", join(all, ", ", nameOf)));
    }

    static void addRepeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                            const std::string& form, const std::string& help)
    {
        app.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
    }

    static void addList(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                        const std::string& help)
    {
        app.add_option(name, values, help)->type_name("NAME,...")->delimiter(',')->allow_extra_args(false);
    }

    /// "a SavedModel", or several such with "or" between them.
    std::string filesThatTake(std::string Format::OptionUses::* option) const
    {
        std::vector<std::string> uses;
        for (const Format& format : toolbox_.formats) {
            if (!(format.optionUses.*option).empty())
                uses.push_back(format.optionUses.*option);
        }
        return join(uses, " or ");
    }

    void addModelOptions(CLI::App& app)
    {
        app.option_defaults()->group("Reading the model");
        addRepeated(app, "--shape", options_.shapes, "NAME=1,3,224,224", "Fix an input's shape");
        addRepeated(app, "--bind", options_.symbols, "SYMBOL=N", "Give a symbolic extent a value");
        addRepeated(app, "--value", options_.values, "NAME=16000",
                    "Fix an input to a value, so that branches on it fold");
        app.add_option("--passes", options_.passes, "The passes to run: default, none, or their names")
            ->type_name("NAME,...");
        ReadOptions& reading = options_.reading;
        using Uses = Format::OptionUses;
        const auto help = [this](std::string Uses::* option, const char* text) {
            return fmt::format("For {}: {}", filesThatTake(option), text);
        };
        addList(app, "--inputs", reading.inputs, help(&Uses::inputsAndOutputs, "the tensors to start from"));
        addList(app, "--outputs", reading.outputs, help(&Uses::inputsAndOutputs, "the tensors to end at"));
        addList(app, "--keep-dialect", reading.keptOperators, "Operators to keep in the framework's own form");
        app.add_option("--signature", reading.signature, help(&Uses::signature, "the signature to read"))
            ->type_name("NAME");
        app.add_option("--weights", reading.weights, help(&Uses::weights, "the weights' file"))->type_name("FILE");
        app.option_defaults()->group(app.get_help_ptr()->get_group());
    }

    void addEdit()
    {
        CLI::App& edit = addOutput(addCommand("edit", "Change the model and save it in its own format", cli::edit),
                                   "The file to write");
        edit.footer(
            "Edits are made in the sequence given. NODE is a name, #index, type:OPERATOR, or a pattern with *.\n"
            "In every format, a window has padding (0:1,0:1, same-upper, same-lower or valid), kernel, stride,\n"
            "dilation, rounding, border, value, count_include_pad, output_padding and output_size.\n"
            "Also: NODE.name=NEW, INPUT.shape=batch,3,224,224, CONSTANT.values=F.npy, and the format's own "
            "attributes.");
        const auto addOption = [&](const std::string& name, const std::string& form, const std::string& ending,
                                   const std::string& help) {
            edit.add_option_function<std::string>(
                    name, [this, ending](const std::string& text) { options_.edits.push_back(text + ending); }, help)
                ->type_name(form)
                ->trigger_on_parse();
        };
        addOption("--set", "NODE.ATTRIBUTE=VALUE", "", "Change an attribute");
        addOption("--pad-out", "NODE", ".pad_node=out", "Move a window's padding out into a Pad node");
        addOption("--pad-in", "NODE", ".pad_node=in", "Move the Pad before a window into it");
        addOption("--bypass", "NODE", ".bypass=true", "Let the node's readers read its input");
        edit.add_flag("--measure", options_.measures,
                      "Run the model with and without the edits, and compare its outputs");
        addInputs(edit);
    }

    void addExport()
    {
        CLI::App& exporting =
            addOutput(addCommand("export", "Write the model in another format, or as code", cli::exportTo),
                      "The file, or for code the folder, to write");
        exporting
            .add_option("--target", options_.target, join(toolbox_.exportTargets(), ", ", std::mem_fn(&Target::name)))
            ->type_name("T")
            ->required();
        exporting.add_option("--opset", options_.opset, "For ONNX: write the canonical graph at this opset");
        exporting
            .add_option("--max-texture-size", options_.maxTextureSize,
                        "For WebGL: the longest side of a texture, 4 to 16384")
            ->type_name("N")
            ->check(CLI::Range(4, 16384).description(""));
        // A model whose weights are in another file may need both meanings of --weights.
        const std::string separate = "the weights of " + filesThatTake(&Format::OptionUses::weights);
        const auto choose = [this, separate](const std::string& text) {
            if (std::ranges::count(weightFormatNames, text) > 0)
                options_.weightFormat = text;
            else if (std::error_code ignored; std::filesystem::exists(text, ignored))
                options_.reading.weights = text;
            else
                throw Diagnostic(
                    fmt::format("axiscope: {} is neither a way to store weights nor a file.", quote(text)),
                    fmt::format("Give --weights one of {}, or {}.",
                                join(weightFormatNames, ", ", [](std::string_view name) { return std::string(name); }),
                                separate));
        };
        exporting.remove_option(exporting.get_option("--weights"));
        exporting
            .add_option_function<std::string>(
                "--weights", choose,
                "For code: how to store the weights, as float32, float16 or int8. Any other value is the file with " +
                    separate + "; give the option twice for both")
            ->type_name("FORMAT|FILE")
            ->trigger_on_parse();
    }

    void addDiff()
    {
        CLI::App& diff = addCommand("diff", "Find where a second model departs from the first, and why", cli::diff);
        diff.get_option("MODEL")->description("The model that is taken to be right (A)");
        diff.add_option("OTHER", options_.other,
                        "The model to judge (B); or dumped tensors, as a .npz or a folder of .npy")
            ->required();
        addInputs(diff);
        diff.add_option("--samples", options_.samples, "Run both on each file in this folder")->type_name("DIR");
        addRepeated(diff, "--pair", options_.pairs, "A=B[@AXES]",
                    "Pair two inputs or outputs. @0,3,1,2 lists A's axes in B's order");
        diff.add_option("--tolerance", options_.tolerance,
                        "The largest relative error that counts as agreement, 0 to 1")
            ->type_name("T")
            ->check(CLI::Range(0.0, 1.0).description(""));
        diff.add_flag("--structure", options_.structure, "Also list the nodes that are added, removed or changed");
        diff.add_option("--fix", options_.fix, "Save B with the confirmed changes")->type_name("PATH");
        diff.add_option("--report", options_.report, "Write a report that needs no other file")->type_name("F.html");
        diff.add_option("--witness", options_.witness, "Save inputs on which the outputs differ, for --input")
            ->type_name("F.npz");
        addList(diff, "--inputs-b", options_.readingB.inputs, "As --inputs, for B");
        addList(diff, "--outputs-b", options_.readingB.outputs, "As --outputs, for B");
        diff.add_option("--signature-b", options_.readingB.signature, "As --signature, for B")->type_name("NAME");
        diff.add_option("--weights-b", options_.readingB.weights, "As --weights, for B")->type_name("FILE");
    }

    void addTheme(CLI::App& app)
    {
        app.add_option("--theme", options_.theme, "The colours")
            ->type_name("THEME")
            ->check(CLI::IsMember({"light", "dark"}));
        const std::vector<std::string> levels(levelNames.begin(), levelNames.end());
        const auto choose = [this](const std::string& name) {
            options_.level = static_cast<Level>(std::ranges::find(levelNames, name) - levelNames.begin());
        };
        app.add_option_function<std::string>("--level", choose, "Draw blocks, layers or every node")
            ->type_name("LEVEL")
            ->check(CLI::IsMember(levels));
        app.add_flag("--horizontal", options_.isHorizontal, "Draw from left to right");
    }

    void addInputs(CLI::App& app)
    {
        addRepeated(app, "--input", options_.inputs, "NAME=FILE",
                    "A .npy, .npz or .pb tensor, or an image. Inputs left out are seeded random");
        app.add_option("--scaling", options_.scaling, "For images: unit, signed, imagenet, caffe or raw")
            ->type_name("NAME");
        app.add_option("--seed", options_.seed, "For random inputs and random operators");
    }

    CLI::App& addOutput(CLI::App& app, const std::string& help)
    {
        app.add_option("-o,--output", options_.output, help)->type_name("PATH")->required();
        return app;
    }

    CLI::App& addCommand(const std::string& name, const std::string& help, Command command)
    {
        CLI::App& app = *app_.add_subcommand(name, help);
        app.footer("");
        app.callback([this, command] { command_ = command; });
        app.add_option("MODEL", options_.model, "The model's file")->required();
        app.add_flag("--json", options_.json, "Print one JSON value");
        addModelOptions(app);
        return app;
    }

    CLI::App app_{"Shows a neural network's axis orders and shapes, steps through its conversion, edits its padding "
                  "and exports it.",
                  "axiscope"};
    Toolbox toolbox_ = Toolbox::standard();
    cli::Options options_;
    std::string description_;
    Command command_ = cli::window;
};

void reportLostOutput(int error)
{
    // A reader such as `head` has closed the pipe because it has seen enough.
    if (error != EPIPE)
        std::cerr << "axiscope: Standard output can't be written: " << std::strerror(error) << ".\n";
}

} // namespace

int runCommandLine(int argc, char** argv)
{
    try {
        platform::makeFailedWritesReturn();
        CommandLine commandLine;
        commandLine.warmUpFormats({argv + 1, argv + argc});
        cleanUpOnInterruption();
        const int status = commandLine.execute(argc, argv);
        if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0)
            return status;
        reportLostOutput(errno);
    } catch (const Diagnostic& diagnostic) {
        std::cerr << diagnostic.what() << '\n';
    } catch (const std::bad_alloc&) {
        std::cerr << "axiscope: There is not enough memory for this model.\n";
    } catch (const std::exception& error) {
        if (const auto* failure = dynamic_cast<const std::system_error*>(&error);
            failure != nullptr && std::ferror(stdout) != 0)
            reportLostOutput(failure->code().value());
        else
            std::cerr << "axiscope: Something went wrong inside Axiscope (" << error.what()
                      << ").\nPlease report it, with the model if you can.\n";
    }
    return badInput;
}

} // namespace axiscope
