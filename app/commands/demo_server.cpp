#include "app/commands/demo_server.h"

#include <QFileInfo>
#include <QNetworkProxy>
#include <QTcpServer>
#include <QTcpSocket>
#include <QUuid>

namespace axiscope {
namespace {

constexpr qint64 longestRequest = 64'000;
constexpr qint64 bytesSentAtOnce = 1 << 20;

QByteArray responseHead(const QByteArray& status, const QFileInfo& file)
{
    static const QMap<QString, QByteArray> types{
        {"html", "text/html"}, {"mjs", "text/javascript"}, {"json", "application/json"}, {"wasm", "application/wasm"}};
    return "HTTP/1.1 " + status + "\r\nContent-Type: " + types.value(file.suffix(), "application/octet-stream") +
           "\r\nContent-Length: " + QByteArray::number(file.size()) +
           // These two let the page start threads.
           "\r\nCross-Origin-Opener-Policy: same-origin\r\nCross-Origin-Embedder-Policy: require-corp"
           "\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n";
}

} // namespace

QUrl DemoServer::serve(const QString& folder)
{
    if (listener_ == nullptr) {
        listener_ = new QTcpServer(this);
        listener_->setProxy(QNetworkProxy::NoProxy);
        connect(listener_, &QTcpServer::newConnection, this, [this] {
            while (QTcpSocket* socket = listener_->nextPendingConnection()) {
                socket->setReadBufferSize(longestRequest);
                connect(socket, &QTcpSocket::readyRead, this, [this, socket] { answer(socket); });
                connect(socket, &QTcpSocket::disconnected, socket, &QObject::deleteLater);
            }
        });
    }
    if (!listener_->isListening() && !listener_->listen(QHostAddress::LocalHost))
        return {};
    const QString place = QFileInfo(folder).canonicalFilePath();
    const QString name = folders_.key(place, QUuid::createUuid().toString(QUuid::Id128));
    folders_[name] = place;
    return {QString("http://127.0.0.1:%1/%2/index.html").arg(listener_->serverPort()).arg(name)};
}

QString DemoServer::fileAt(const QString& path) const
{
    const QString folder = folders_.value(path.section('/', 1, 1));
    const QFileInfo file(folder + "/" + path.section('/', 2));
    const bool isServed = !folder.isEmpty() && file.isFile() && file.canonicalFilePath().startsWith(folder + "/");
    return isServed ? file.filePath() : QString();
}

void DemoServer::answer(QTcpSocket* socket) const
{
    if (!socket->peek(longestRequest).contains("\r\n\r\n"))
        return socket->bytesAvailable() < longestRequest ? void() : socket->abort();
    socket->disconnect(this);
    const QList<QByteArray> words = socket->readAll().split(' ');
    const QString path = words[0] == "GET" ? fileAt(QUrl::fromEncoded(words.value(1)).path()) : QString();
    auto* file = new QFile(path, socket);
    if (path.isEmpty() || !file->open(QIODevice::ReadOnly)) {
        socket->write(responseHead("404 Not Found", {}));
        return socket->disconnectFromHost();
    }
    // Weights may take gigabytes, so each piece waits for the one before.
    connect(socket, &QTcpSocket::bytesWritten, file, [socket, file] {
        if (socket->bytesToWrite() == 0 && socket->write(file->read(bytesSentAtOnce)) <= 0)
            socket->disconnectFromHost();
    });
    socket->write(responseHead("200 OK", QFileInfo(path)));
}

} // namespace axiscope
