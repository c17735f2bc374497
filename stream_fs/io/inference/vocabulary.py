"""The words that occur in the column names of review exports, by what they indicate."""

TEXT = (
    "text review body content comment feedback opinion message testimonial verbatim "
    "bewertung rezension kommentar inhalt meinung erfahrung bericht avis commentaire texte contenu "
    "critique comentario reseña texto contenido opinión opinião avaliação recensione commento "
    "testo recensie tekst toelichting recension omdöme anmeldelse kommentti arvostelu opinia "
    "komentarz treść recenzja recenze komentář yorum metin ulasan komentar отзыв текст "
    "комментарий відгук تعليق التعليق مراجعة المراجعة نص 评论 内容 短评 评价 正文 影评 評論 內容 "
    "レビュー 本文 コメント 口コミ クチコミ 感想 리뷰 내용 후기 댓글 본문"
)
# These name a review's text as often as a product's.
WEAK_TEXT = (
    "description detail note remark reason why experience snippet document sentence caption "
    "beschreibung descripción descrição descrizione"
)
TITLE = (
    "title summary headline heading header subject titel überschrift titre título titolo tytuł "
    "rubrik otsikko başlık judul заголовок عنوان العنوان 标题 標題 タイトル 件名 제목"
)
# A review can consist of what was good and what was bad.
SECTION = (
    "pros cons pro con positive negative liked disliked likes dislikes dislike advantage "
    "disadvantage strength weakness vorteil nachteil vorteile nachteile contra kontra positiv "
    "negativ avantage inconvénient ventaja desventaja vantagens desvantagens pluspunten minpunten "
    "voordelen nadelen zalety wady достоинства недостатки плюсы минусы 优点 缺点 장점 단점"
)
RATING = (
    "rating valuation rate star score overall grade nps stern sterne note bewertung wertung "
    "punkte étoile "
    "notation évaluation puntuación calificación valoración estrella estrela avaliação "
    "classificação pontuação valutazione voto stelle nota sterren beoordeling cijfer waardering "
    "betyg stjärnor stjerner karakter arvosana ocena hodnocení puan yıldız bintang nilai оценка "
    "рейтинг оцінка تقييم التقييم 评分 星级 打分 分数 評分 評価 評点 星 평점 별점 점수"
)
# These name the rating only where no other column does.
WEAK_RATING = (
    "label class sentiment polarity target recommend recommended recommendation voted "
    "satisfaction satisfied csat likely 满意度 満足度"
)
# These are as often flags, counts or metadata, which only a column's values can rule out.
AMBIGUOUS = (
    "pro con contra positive negative positiv negativ liked disliked likes dislikes dislike "
    "strength weakness header rate nps valuation"
)
# The rating of the whole, as opposed to one aspect.
OVERALL = "overall gesamt general global globale geral 総合 总体"
# The column belongs to the review, as opposed to the product.
OWNED = (
    "review reviewer user customer guest client buyer my your given kunde kunden meine "
    "rezension avis cliente usuario レビュー 评论 用户 리뷰"
)
NEUTRAL = (
    "the of out value full original raw data attribute item payload node label properties field "
    "source im published five x y de du la del da do 5 10 1 の"
)
REPLY = (
    "reply replies replied response answer antwort réponse respuesta resposta risposta reactie "
    "odpowiedź yanıt balasan ответ 回复 回覆 返信 답변 답글"
)
# A column whose name contains one of these is neither the text nor the rating.
EXCLUDED = (
    "developer owner seller merchant shop vendor count n nb nr vote helpful helpfulness useful "
    "like thumb upvote number num total anzahl nombre avg average mean aggregate durchschnitt "
    "moyenne promedio index unnamed id uuid url link image photo avatar name username nickname "
    "date datum fecha time timestamp version language locale predicted probability draft "
    "translated translation address adresse anschrift dirección endereço indirizzo street city "
    "country location email phone ip price length group nom nome autor auteur имя адрес 地址 住所 "
    "주소 名前 氏名 姓名 昵称 이름 名 数 件数 时间 日期 日時 者 人 平均"
)
# Unlike a count of ratings, a count of stars is a rating.
STAR_COUNT = "star count number num n nb of"
# A title or text with one of these describes the reviewed product, or the reviewer.
PRODUCT = (
    "product app hotel restaurant business company movie film book game album course listing "
    "place store job page author produkt produit producto produto 商品 电影 상품"
)
# The column may tell which product a row is about.
IDENTIFIER = "name id asin sku url"
# A table about these often names the work in a plain "title" column.
WORK = "book movie film isbn imdb anime album"

# The languages of these words, which are also those of the month names in dates.
LANGUAGES = "en de fr es pt it nl sv da nb fi pl cs tr id ru uk ar zh zh-Hant ja ko"

# The name of an id or a date consists only of the words below. Any other, such as "user", "stay"
# or "reply", may name another owner.
REVIEW = (
    "review reviewed rating rated feedback opinion testimonial bewertung rezension avis critique "
    "évaluation reseña opinión valoración opinião avaliação recensione recensie beoordeling "
    "recension omdöme anmeldelse arvostelu arvostelun opinia opinii recenzja recenzji recenze "
    "hodnocení yorum değerlendirme ulasan отзыв отзыва відгук відгуку مراجعة المراجعة التقييم "
    "评论 评价 評論 評価 評價 レビュー 口コミ クチコミ 리뷰 후기"
)
# A comment is the review in some exports, and the reply to it in others.
COMMENT = (
    "comment cmt kommentar commentaire comentario commento kommentti komentarz komentarza "
    "komentář komentar комментарий комментария تعليق التعليق コメント 댓글"
)
ID = (
    "id uuid guid uid identifier kennung identifiant identificador identificativo identyfikator "
    "tunnus kimliği идентификатор ідентифікатор معرف 编号 編號 아이디"
)
# These name an id only together with a word for the review. "number" is as often a count.
WEAK_ID = "key nummer numer номер رقم 番号 번호"
DATE = (
    "date datetime datum fecha data dato päivämäärä päivä pvm tarih tarihi tanggal дата تاريخ "
    "التاريخ 日期 日付 日時 日 날짜 일자 일시 일"
)
TIME = (
    "time timestamp stamp ts ctime at on zeit zeitpunkt zeitstempel heure horodateur horodatage "
    "hora temporal carimbo ora tijd tijdstip tijdstempel tid tidpunkt aika czas čas zaman waktu "
    "время времени час وقت 时间 時間 시간 am le em"
)
CREATION = (
    "created create creation submitted submit submission posted published publish publication "
    "written reviewed rated erstellt erstellung veröffentlicht créé création publié creado "
    "creación publicación criado criação publicação creazione pubblicazione aangemaakt geplaatst "
    "skapad oprettet utworzenia dodania vytvoření oluşturma dibuat создания публикации створення "
    "النشر الإنشاء 创建 发布 发表 提交 投稿 作成 작성 등록"
)
# The review was created at about this time, unless a scraper or a survey tool means its own.
WEAK_CREATION = "added add start end completion completed recorded fertigstellung"
UPDATE = (
    "updated update modified edited aktualisiert geändert änderung modification modifié "
    "actualización atualização modifica обновления изменения 更新 修改 수정"
)
STANDARD_FORMAT = "unix epoch iso utc gmt millis milliseconds ms seconds"
CONNECTIVE = "the of and since de du la l d del della di da do van der marca отметка の 的"
# A field of one of these names only wraps the review's fields, or one value.
WRAPPER = "data attributes payload node properties fields source meta metadata label value"
