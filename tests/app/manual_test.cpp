// Keeps README.md and docs/ true. Each command in them is of one of three kinds:
// - It builds or installs. Then a script in .ci, or one that these reach, must run it with the same options.
// - It is Python, and needs a framework. It is run when .ci/release has made the environments and named their folder in
//   AXISCOPE_ENVIRONMENTS. Otherwise only its files and its script's options are checked.
// - Any other is run here, a page's in sequence, in a folder with copies of resources/ and tests/data/.

#include "tests/support/fixtures.h"
#include "views/qt_text.h"

#include <QDir>
#include <QProcess>
#include <QRegularExpression>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

struct Command {
    QString line;
    /// Standard output and error together. A line of three dots stands for any lines.
    std::optional<QStringList> output;
};

struct Page {
    std::vector<Command> commands;
    /// Inline code that is no command.
    QStringList spans;
    /// Language and text.
    std::vector<std::pair<QString, QString>> blocks;
    QStringList links;
    QStringList anchors;
};

QString inCheckout(const QString& relative)
{
    return fromPath(sourcePath(relative.toStdString()));
}

QString contentsOf(const QString& relative)
{
    return qt(InputFile(toPath(inCheckout(relative))).readAll());
}

QStringList captures(const QString& pattern, const QString& text)
{
    QStringList found;
    for (const QRegularExpressionMatch& match : QRegularExpression(pattern).globalMatch(text))
        found << match.captured(1);
    return found;
}

bool has(const QString& text, const QString& pattern)
{
    return text.contains(QRegularExpression(pattern));
}

QSet<QString> linesOf(const QString& text)
{
    const QStringList lines = text.split('\n');
    return {lines.begin(), lines.end()};
}

QStringList optionsIn(const QString& text)
{
    return captures("(?<![\\w-])(--[a-z][a-z-]*)", text);
}

QStringList pathsIn(const QString& text)
{
    return captures("(?<![\\w/.-])((?:\\.ci|app|cmake|core|docs|packaging|resources|tests|tools|views)/[\\w./"
                    "-]*\\w)(?![\\w./-]*[*{])",
                    text);
}

QStringList pageNames()
{
    QStringList names{"README.md", "CHANGELOG.md", "CONTRIBUTING.md"};
    for (const QString& name : QDir(inCheckout("docs")).entryList({"*.md"}))
        names << "docs/" + name;
    return names;
}

void readCommands(const QString& language, const QString& text, std::vector<Command>& commands)
{
    for (const QString& line : QString(text).remove("\\\n").chopped(1).split('\n')) {
        if (language == "sh" && !line.isEmpty())
            commands.push_back({line, std::nullopt});
        else if (language == "console" && line.startsWith("$ "))
            commands.push_back({line.mid(2), QStringList()});
        else if (language == "console")
            commands.at(commands.size() - 1).output.value() << line;
    }
}

Page parsePage(const QString& text)
{
    static const QRegularExpression code("(?ms)^ *```(\\w*)\n(.*?)^ *```$|`([^`]+)`");
    const QString program =
        "^((build/)?axiscope|sudo|apt|apt-get|cmake|ctest|ninja|make|python3?|pip|sh|bash|node|npm|git|"
        "conda|micromamba|(\\.|\\.ci|build|packaging|tools)/\\S+) ";
    Page page;
    for (const QRegularExpressionMatch& match : code.globalMatch(text)) {
        if (const QString span = match.captured(3).simplified(); has(span, program)) {
            page.commands.push_back({span, std::nullopt});
        } else if (!span.isEmpty()) {
            page.spans << span;
        } else {
            page.blocks.emplace_back(match.captured(1), match.captured(2));
            readCommands(match.captured(1), match.captured(2), page.commands);
        }
    }
    page.links = captures("\\]\\(([^)]+)\\)", QString(text).replace(code, "code"));
    for (const QString& heading : captures("(?m)^#+ (.*)", text))
        page.anchors << heading.toLower().remove(QRegularExpression("[^\\w -]")).replace(' ', '-');
    return page;
}

/// The lines, without comments and messages, of a script and of those that it calls.
QStringList linesReachedFrom(const QString& script, QStringList& seen)
{
    seen << script;
    const QString text = contentsOf(script).remove(QRegularExpression("(?m)^\\s*#.*|(?s:<<END.*?^END)")).remove("\\\n");
    QStringList lines = text.split('\n');
    for (const QString& called : captures("(?:\\./|root/|\\s)(dev|(?:packaging|tools)/[a-z-]+)(?![\\w./-])", text)) {
        const QFileInfo file(inCheckout(called));
        if (file.isFile() && file.isExecutable() && !seen.contains(called))
            lines << linesReachedFrom(called, seen);
    }
    return lines;
}

/// The functions from here on return what is wrong, or nothing.
QString checkAgainstCi(const QString& line)
{
    QStringList seen;
    const QStringList words = QProcess::splitCommand(line);
    const QString verb = has(words.value(1), "^(--)?[a-z][a-z-]*$") ? ".* " + words[1] + "\\b" : "";
    const QString start = QRegularExpression::escape(words[0] == "apt" ? "apt-get" : words[0]) + verb;
    const QStringList alike =
        (linesReachedFrom(".ci/run", seen) << linesReachedFrom(".ci/release", seen)).filter(QRegularExpression(start));
    if (alike.isEmpty())
        return "CI doesn't run it.";
    for (const QString& option : optionsIn(line)) {
        if (!optionsIn(alike.join(' ')).contains(option))
            return "CI doesn't run it with " + option;
    }
    return {};
}

QString checkScriptOptions(const QString& line)
{
    const QStringList scripts = pathsIn(line).filter(QRegularExpression("\\.py$"));
    if (scripts.isEmpty())
        return "It names no script of the project.";
    // The options may be defined in a module beside the script, or in a program that it passes them on to.
    const QDir folder = QFileInfo(inCheckout(scripts.front())).dir();
    QString code = contentsOf(scripts.front());
    for (const QString& sibling : folder.entryList({"*.py", "*.mjs"})) {
        if (code.contains("Runs " + sibling) || code.contains("from " + sibling.chopped(3) + " import") ||
            code.contains("import " + sibling.chopped(3)))
            code += contentsOf(QFileInfo(scripts.front()).path() + "/" + sibling);
    }
    for (const QString& option : optionsIn(line)) {
        if (!has(code, "\"(--)?" + option.mid(2) + "\"|\\b" + option.mid(2) + ": option\\("))
            return "The script has no option " + option;
    }
    return {};
}

class Terminal {
public:
    Terminal()
    {
        namespace fs = std::filesystem;
        for (const char* folder : {"resources", "tests/data"}) {
            createFolder(scratch_ / folder);
            fs::copy(sourcePath(folder), scratch_ / folder, fs::copy_options::recursive);
        }
        // A command that opens the window would wait for its user, so it is asked for a screenshot as well.
        createFolder(scratch_ / "build");
        fs::permissions(scratch_.write("build/axiscope",
                                       "#!/bin/sh\n"
                                       "case $* in *--screenshot*|*--help*|*--version*|*--describe*) ;; *)\n"
                                       "    case $1 in ''|-*|*[./]*) set -- \"$@\" --screenshot window.png ;; esac ;;\n"
                                       "esac\n"
                                       "exec '" PROGRAM "' \"$@\"\n"),
                        fs::perms::owner_all);
    }

    QString check(const Command& command) const
    {
        const QString line = command.line.section(" #", 0, 0).remove(QRegularExpression("^sudo "));
        for (const QString& path : pathsIn(line)) {
            if (!QFileInfo::exists(inCheckout(path)))
                return "There is no " + path;
        }
        if (has(line,
                "^(\\./dev|\\.ci/|cmake |ctest |apt |apt-get |micromamba |conda |packaging/|tools/|build/tests/)"))
            return checkAgainstCi(line);
        if (!line.startsWith("python "))
            return run(command);
        const QString fault = checkScriptOptions(line);
        return fault.isEmpty() ? runPython(contentsOf(pathsIn(line).front()), "cd '" SOURCE_FOLDER "' && " + line)
                               : fault;
    }

    QString checkBlock(const QString& language, const QString& text) const
    {
        const auto saved = [&](const QString& name) {
            scratch_.write(name.toStdString(), text.toStdString());
            return name;
        };
        if (language == "axir")
            return run({"axiscope " + saved("example.axir")});
        if (language == "json" && text.contains("\"axiscope\": "))
            return run({"axiscope " + saved("example.axiscope")});
        if (language == "js")
            return run({"node " + saved("example.mjs")});
        if (language == "python")
            return runPython(text, "PYTHONPATH=resources/exporters python " + saved("example.py"));
        if (language == "cmake") {
            const QSet<QString> built = linesOf(contentsOf("packaging/example/CMakeLists.txt"));
            return built.contains(linesOf(text)) ? "" : "The example that CI builds has other lines.";
        }
        return has(language, "^(sh|console|text)$") ? ""
                                                    : "This block's language is not known, so it may hold commands.";
    }

    std::pair<int, QString> execute(const QString& line) const
    {
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        environment.insert("PATH", fromPath(scratch_ / "build") + ":" + environment.value("PATH"));
        environment.insert("XDG_CACHE_HOME", fromPath(scratch_ / "cache"));
        QProcess shell;
        shell.setProcessEnvironment(environment);
        shell.setWorkingDirectory(fromPath(scratch_ / ""));
        shell.setProcessChannelMode(QProcess::MergedChannels);
        shell.start("bash", {"-o", "pipefail", "-c", line});
        const bool hasEnded = shell.waitForFinished(1'200'000) && shell.exitStatus() == QProcess::NormalExit;
        return {hasEnded ? shell.exitCode() : -1, QString::fromUtf8(shell.readAll())};
    }

private:
    QString run(const Command& command) const
    {
        const auto [status, output] = execute(command.line);
        if (status != captures("# exits with (\\d)", command.line).value(0).toInt())
            return QString("It exits with %1:\n").arg(status) + output;
        QString pattern;
        for (const QString& line : command.output.value_or(QStringList{"..."}))
            pattern += line == "..." ? "(.*\n)*" : QRegularExpression::escape(line) + "\n";
        return has(output, QRegularExpression::anchoredPattern(pattern)) ? QString() : "It prints:\n" + output;
    }

    QString runPython(const QString& script, const QString& line) const
    {
        const QString environments = qEnvironmentVariable("AXISCOPE_ENVIRONMENTS");
        const QString name = captures("import (chainer|keras)", script).value(0, "torch");
        return environments.isEmpty() ? QString()
                                      : run({QString("PATH='%1/%2/bin':$PATH; %3").arg(environments, name, line)});
    }

    Scratch scratch_;
};

QString faultsOfCommands(const Page& page)
{
    const Terminal terminal;
    QString faults;
    const auto note = [&](const QString& subject, const QString& fault) {
        faults += fault.isEmpty() ? QString() : "\n" + subject + "\n    " + fault;
    };
    for (const Command& command : page.commands)
        note(command.line, terminal.check(command));
    for (const auto& [language, text] : page.blocks)
        note(text, terminal.checkBlock(language, text));
    return faults;
}

} // namespace

class ManualTest : public QObject {
    Q_OBJECT

    static void addPages()
    {
        QTest::addColumn<QString>("name");
        for (const QString& name : pageNames())
            QTest::newRow(qPrintable(name)) << name;
    }

private Q_SLOTS:
    void commandsWork_data() { addPages(); }
    void commandsWork()
    {
        QFETCH(QString, name);
        const QString faults = faultsOfCommands(parsePage(contentsOf(name)));
        QVERIFY2(faults.isEmpty(), qPrintable(faults));
    }

    void aWrongCommandIsNoticed_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("fault");
        QTest::newRow("a placeholder") << "Run `axiscope info MODEL`." << "exits with 2";
        QTest::newRow("an unknown program") << "```sh\nfrobnicate it\n```" << "exits with 127";
        QTest::newRow("other output") << "```console\n$ axiscope --version\nAxiscope 0\n```" << "It prints";
        QTest::newRow("another status") << "```sh\naxiscope --version # exits with 1\n```" << "exits with 0";
        QTest::newRow("no language") << "```\naxiscope --version\n```" << "language";
        QTest::newRow("code that throws") << "```js\nmodel.run();\n```" << "exits with 1";
        QTest::newRow("another build file") << "```cmake\nfind_package(other)\n```" << "other lines";
        QTest::newRow("not in CI") << "`./dev fly`" << "CI doesn't run it.";
        QTest::newRow("an option not in CI") << "`cmake --install build --strip-it`" << "with --strip-it";
        QTest::newRow("a script's option") << "`python tests/benchmarks/browser.py --fly`" << "no option --fly";
    }
    void aWrongCommandIsNoticed()
    {
        QFETCH(QString, text);
        QFETCH(QString, fault);
        VERIFY_CONTAINS(faultsOfCommands(parsePage(text)).toStdString(), fault.toStdString());
    }

    void linksAndPathsResolve_data() { addPages(); }
    void linksAndPathsResolve()
    {
        QFETCH(QString, name);
        const Page page = parsePage(contentsOf(name));
        QStringList broken;
        for (const QString& link : page.links) {
            const QString file = link.startsWith('#') ? name : QFileInfo(name).path() + "/" + link.section('#', 0, 0);
            const QString anchor = link.section('#', 1);
            if (!link.startsWith("https://") &&
                (!QFileInfo::exists(inCheckout(file)) ||
                 (!anchor.isEmpty() && !parsePage(contentsOf(file)).anchors.contains(anchor))))
                broken << link;
        }
        for (const QString& path : pathsIn(page.spans.join(' '))) {
            if (!QFileInfo::exists(inCheckout(path)))
                broken << path;
        }
        QVERIFY2(broken.isEmpty(), qPrintable(broken.join(", ")));
    }

    void theReadmeLeadsToEveryPage()
    {
        const QStringList links = parsePage(contentsOf("README.md")).links;
        for (const QString& name : pageNames().mid(1))
            QVERIFY2(links.contains(name), qPrintable(name));
    }

    void everyPictureIsShownAndComesFromTheScript()
    {
        QStringList shown;
        for (const QString& name : pageNames())
            shown << captures("!\\[[^]]+\\]\\((?:docs/)?images/([^)]+)\\)", contentsOf(name));
        QStringList taken = captures("(?m)^(?:window|test_end) ([a-z-]+) ", contentsOf("tools/screenshots"));
        taken.replaceInStrings(QRegularExpression("$"), ".png");
        for (QStringList* pictures : {&shown, &taken}) {
            pictures->sort();
            pictures->removeDuplicates();
            QCOMPARE(*pictures, QDir(inCheckout("docs/images")).entryList(QDir::Files, QDir::Name));
        }
    }

    void theOptionsAreThoseOfTheProgram()
    {
        const Terminal terminal;
        QString help = terminal.execute("axiscope --help").second;
        const QString reference = contentsOf("docs/commands.md");
        for (const QString& subcommand : captures("(?m)^  ([a-z]+)  ", help)) {
            QVERIFY2(reference.contains("axiscope " + subcommand), qPrintable(subcommand));
            help += terminal.execute("axiscope " + subcommand + " --help").second;
        }
        const QStringList offered = optionsIn(help);
        for (const QString& option : offered)
            QVERIFY2(optionsIn(reference).contains(option), qPrintable("commands.md lacks " + option));
        for (const QString& name : pageNames()) {
            // These pages also name the options of other programs.
            if (has(name, "installing|benchmarks|architecture"))
                continue;
            for (const QString& option : optionsIn(parsePage(contentsOf(name)).spans.join(' ')))
                QVERIFY2(offered.contains(option), qPrintable(name + " names " + option));
        }
    }
};

QTEST_GUILESS_MAIN(ManualTest)
#include "manual_test.moc"
