#include "app/settings.h"

#include "views/qt_text.h"

#include <QDockWidget>
#include <QLayout>
#include <QMainWindow>
#include <QStandardPaths>

namespace axiscope {
namespace {

constexpr int formatVersion = 2;
constexpr qsizetype mostRecentFiles = 6;

QString sizesKey(WorkMode mode)
{
    return QString("sizes/") + workModeNames[static_cast<size_t>(mode)];
}

} // namespace

Settings::Settings(bool persistent)
{
    if (persistent)
        file_.emplace(QSettings::IniFormat, QSettings::UserScope, "axiscope", "settings");
    if (load("window/docks").isValid())
        upgradeDocks();
}

/// Version 1 has one arrangement, as Qt stores a window's docks. Only a window with such docks can read that.
void Settings::upgradeDocks()
{
    QMainWindow window;
    window.setCentralWidget(new QWidget);
    window.resize(4000, 4000);
    std::vector<QDockWidget*> docks;
    for (const char* name : {"stepsDock", "detailsDock", "reportsDock"}) {
        docks.push_back(new QDockWidget);
        docks.back()->setObjectName(name);
        window.addDockWidget(Qt::LeftDockWidgetArea, docks.back());
    }
    if (window.restoreState(load("window/docks").toByteArray())) {
        for (QDockWidget* dock : docks)
            dock->show();
        window.layout()->activate();
        for (const WorkMode mode : {WorkMode::Inspect, WorkMode::Convert})
            setPanelSizes(mode,
                          {docks[0]->width(), docks[1]->width(), std::max(docks[2]->height(), panelSizes(mode)[2])});
    }
    file_->remove("window/docks");
}

PanelSizes Settings::panelSizes(WorkMode mode) const
{
    PanelSizes sizes = arrangementOf(mode).sizes;
    const QStringList stored = load(sizesKey(mode)).toStringList();
    for (size_t i = 0; i < sizes.size(); ++i) {
        if (const int size = stored.value(static_cast<qsizetype>(i)).toShort(); size > 0)
            sizes[i] = size;
    }
    return sizes;
}

void Settings::setPanelSizes(WorkMode mode, const PanelSizes& sizes)
{
    store(sizesKey(mode), QStringList{QString::number(sizes[0]), QString::number(sizes[1]), QString::number(sizes[2])});
}

std::optional<bool> Settings::dark() const
{
    const QVariant theme = load("theme");
    return theme.isValid() ? std::optional(theme == "dark") : std::nullopt;
}

void Settings::addRecentFile(const QString& path)
{
    QStringList paths = recentFiles();
    paths.removeAll(path);
    paths.prepend(path);
    store("recentFiles", paths.mid(0, mostRecentFiles));
}

std::filesystem::path Settings::recoveryFolder() const
{
    return file_ ? toPath(QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation)) / "recovery" : Path();
}

void Settings::store(const QString& key, const QVariant& value)
{
    if (!file_)
        return;
    file_->setValue("version", std::max(load("version").toInt(), formatVersion));
    file_->setValue(key, value);
}

} // namespace axiscope
