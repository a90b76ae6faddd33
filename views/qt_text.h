#pragma once

#include "core/support/files.h"

#include <QFile>
#include <QString>

namespace axiscope {

inline QString qt(std::string_view text)
{
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

inline Path toPath(const QString& path)
{
    return QFile::encodeName(path).toStdString();
}

inline QString fromPath(const Path& path)
{
    return QFile::decodeName(path.c_str());
}

/// Tooltips are rich text, in which a name from a model must stay plain.
inline QString plainTip(const QString& text)
{
    return text.isEmpty() ? text : "<div style='white-space:pre-wrap'>" + text.left(2000).toHtmlEscaped() + "</div>";
}

} // namespace axiscope
