#pragma once

#include <QMap>
#include <QObject>
#include <QUrl>

class QTcpServer;
class QTcpSocket;

namespace axiscope {

/// Serves exported folders to a browser on this computer, since browsers load modules only from a server. It listens on
/// the loopback interface, from the first `serve` until it is destroyed.
class DemoServer : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// The address of the folder's demo page, which other programs can't guess. It is empty if no port is to be had.
    QUrl serve(const QString& folder);

private:
    void answer(QTcpSocket* socket) const;
    /// Empty unless the path names a file inside a served folder.
    QString fileAt(const QString& path) const;

    QTcpServer* listener_ = nullptr;
    /// By the random name with which their addresses begin.
    QMap<QString, QString> folders_;
};

} // namespace axiscope
