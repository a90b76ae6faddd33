#pragma once

#include "tests/support/fixtures.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QProcess>

namespace axiscope::testing {

/// Does the steps of on_page.mjs to a file in Chromium, and returns what was seen at each "look".
inline QJsonArray onPage(const Path& file, const QStringList& steps)
{
    const Scratch scratch;
    QProcess node;
    node.start("node", QStringList{sourcePath("tests/support/on_page.mjs").c_str(), file.c_str(),
                                   (scratch / "profile").c_str()} +
                           steps);
    if (!node.waitForFinished(200'000) || node.exitCode() != 0)
        fail("Chromium did not show the page; this test needs it and node. {}",
             node.readAllStandardError().right(2000).toStdString());
    return QJsonDocument::fromJson(node.readAllStandardOutput()).array();
}

} // namespace axiscope::testing
