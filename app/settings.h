#pragma once

#include "app/panels/arrangement.h"

#include <QSettings>

#include <filesystem>
#include <optional>

namespace axiscope {

/// What is remembered between runs. A window that only takes a screenshot remembers nothing.
class Settings {
public:
    explicit Settings(bool persistent);

    /// Empty to follow the desktop.
    std::optional<bool> dark() const;
    void setDark(bool dark) { store("theme", dark ? "dark" : "light"); }
    QStringList recentFiles() const { return load("recentFiles").toStringList(); }
    void addRecentFile(const QString& path);
    QByteArray geometry() const { return load("window/geometry").toByteArray(); }
    void setGeometry(const QByteArray& geometry) { store("window/geometry", geometry); }
    /// The arrangement's own, until the user has changed them.
    PanelSizes panelSizes(WorkMode mode) const;
    void setPanelSizes(WorkMode mode, const PanelSizes& sizes);
    /// Where unsaved edits are kept safe from a crash; empty if nothing is remembered.
    std::filesystem::path recoveryFolder() const;

private:
    QVariant load(const QString& key) const { return file_ ? file_->value(key) : QVariant(); }
    void store(const QString& key, const QVariant& value);
    void upgradeDocks();

    std::optional<QSettings> file_;
};

} // namespace axiscope
