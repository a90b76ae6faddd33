#include "core/backends/webassembly/toolchain.h"

#include "core/support/diagnostic.h"
#include "core/support/files.h"
#include "core/support/platform/child_program.h"
#include "core/support/temporary_folder.h"
#include "core/support/text.h"

#include <algorithm>

namespace axiscope::code::webassembly {
namespace {

using Arguments = std::vector<std::string>;

constexpr int oldestVersion = 14;
constexpr int newestVersion = 40;
constexpr const char* objectName = "model.o";

Arguments compilerArguments()
{
    return {"--target=wasm32",
            "-std=c++20",
            "-O2",
            "-msimd128",
            "-mbulk-memory",
            "-matomics",
            "-mmutable-globals",
            "-ffreestanding",
            "-fwrapv",
            "-fno-strict-aliasing",
            "-fno-exceptions",
            "-c",
            sourceName,
            "-o",
            objectName};
}

Arguments linkerArguments()
{
    return {"--no-entry",
            "--export-dynamic",
            "--stack-first",
            "--strip-all",
            "--import-memory",
            "--shared-memory",
            "--max-memory=4294967296",
            "--export=__stack_pointer",
            objectName,
            "-o",
            moduleName};
}

struct Toolchain {
    Path compiler;
    Path linker;
};

/// Debian also installs them as clang-19 and so on. Two of one version are best.
Toolchain findToolchain()
{
    std::vector<std::string> suffixes{""};
    for (int version = newestVersion; version >= oldestVersion; --version)
        suffixes.push_back(fmt::format("-{}", version));
    Toolchain mixed;
    for (const std::string& suffix : suffixes) {
        Toolchain pair{platform::findProgram("clang" + suffix), platform::findProgram("wasm-ld" + suffix)};
        if (!pair.compiler.empty() && !pair.linker.empty())
            return pair;
        if (mixed.compiler.empty())
            mixed.compiler = pair.compiler;
        if (mixed.linker.empty())
            mixed.linker = pair.linker;
    }
    return mixed;
}

/// The line of a compiler's output that says most.
std::string firstError(const Path& log)
{
    const std::vector<std::string> lines = split(InputFile(log).read(0, 65'536), '\n');
    const auto error =
        std::ranges::find_if(lines, [](const std::string& line) { return line.find("error") != std::string::npos; });
    return error == lines.end() ? "it gave no reason" : printable(error->substr(0, 300));
}

void runProgram(const Path& program, const Arguments& arguments, const Path& folder, const Progress& progress)
{
    const Path log = folder / "log.txt";
    if (!platform::ChildProgram({program, arguments, folder, log}).succeeds(progress))
        fail("{} failed: {}.", utf8(program), firstError(log));
}

std::string moduleOf(const Code& code, const Progress& progress)
{
    const auto [compiler, linker] = findToolchain();
    if (compiler.empty() && linker.empty())
        fail("clang and lld were not found.");
    if (compiler.empty() || linker.empty())
        fail("{} was not found.", compiler.empty() ? "clang" : "lld's wasm-ld");
    const TemporaryFolder folder;
    for (const GeneratedFile& file : code.files) {
        const Path path = folder.path() / file.path();
        const auto deferred = deferInterruption();
        createFolder(path.parent_path());
        writeFile(path, file.text());
    }
    runProgram(compiler, compilerArguments(), folder.path(), progress);
    runProgram(linker, linkerArguments(), folder.path(), progress);
    return InputFile(folder.path() / moduleName).readAll();
}

} // namespace

std::string buildScript()
{
    return fmt::format(R"sh(#!/bin/sh
# Compiles {} to {}. It needs clang and lld {} or later; set CLANG and WASM_LD if they have other names.
set -e
cd "$(dirname "$0")"
"${{CLANG:-clang}}" {}
"${{WASM_LD:-wasm-ld}}" {}
rm {}
)sh",
                       sourceName, moduleName, oldestVersion, join(compilerArguments(), " "),
                       join(linkerArguments(), " "), objectName);
}

void compile(Code& code, const Progress& progress)
{
    try {
        code.files.emplace_back(moduleName, moduleOf(code, progress));
    } catch (const Diagnostic& diagnostic) {
        code.unbuilt.emplace_back(moduleName);
        code.notices.push_back(fmt::format(
            "The sources are written, but {} is not: {} Install clang and lld {} or later (on Debian: sudo apt "
            "install clang lld), and then export again, or run \"sh {}\" beside {}.",
            moduleName, diagnostic.cause(), oldestVersion, scriptName, sourceName));
    }
}

} // namespace axiscope::code::webassembly
