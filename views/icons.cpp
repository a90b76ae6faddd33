#include "views/icons.h"

#include "views/theme.h"

#include <QFile>
#include <QIconEngine>
#include <QPainter>
#include <QPixmapCache>
#include <QSvgRenderer>

#include <cassert>

namespace axiscope {
namespace {

class TintedIcon : public QIconEngine {
public:
    explicit TintedIcon(QString name) : name_(std::move(name)) {}

    QIconEngine* clone() const override { return new TintedIcon(name_); }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override
    {
        painter->drawPixmap(rect, pixmap(rect.size() * painter->device()->devicePixelRatio(), mode, state));
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override
    {
        const Theme theme = Theme::of(nullptr);
        const QColor colour = mode == QIcon::Disabled ? mix(theme.muted, theme.raised, 0.55)
                              : state == QIcon::On    ? theme.accent
                                                      : mix(theme.muted, theme.text, 0.3);
        const QString key = name_ + colour.name() + QString::number(size.width());
        QPixmap picture;
        if (QPixmapCache::find(key, &picture))
            return picture;
        picture = QPixmap(size);
        picture.fill(Qt::transparent);
        QPainter painter(&picture);
        QSvgRenderer(":/icons/" + name_).render(&painter);
        painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
        painter.fillRect(picture.rect(), colour);
        painter.end();
        QPixmapCache::insert(key, picture);
        return picture;
    }

private:
    QString name_;
};

} // namespace

QIcon iconNamed(const QString& name)
{
    assert(QFile::exists(":/icons/" + name));
    return QIcon(new TintedIcon(name));
}

} // namespace axiscope
