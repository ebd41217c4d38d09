"""Answers with the verdict that they deserve. The texts are made up, and the verdicts model-labelled."""

import json

POLICY = """You can return items within 30 days of delivery. Sale items cannot be returned.
Return shipping costs $4.99.
Refunds are issued to the original payment method within 5 business days. Electronics have a 2-year warranty.
Our support team in Dublin is open Monday to Friday, from 9 am to 5 pm. Orders of at least $50 ship free."""
PLANS = "## Basic\nThe price is $10 per month.\nIt includes email support.\n\n## Pro\nThe price is $20 per month."
GAME = """The Denver Broncos defeated the Carolina Panthers on February 7, 2016.
Von Miller was named the most valuable player.
The game drew 71,088 people. Revenue was $5 million in 2019 and $7 million in 2020. Lady Gaga sang the anthem."""
SHOP = json.dumps(
    {
        "name": "Luna Café",
        "OutdoorSeating": False,
        "wifi": None,
        "takes_reservations": True,
        "products": [
            {"name": "Kettle", "price": 25, "in_stock": True, "warranty_months": 24},
            {"name": "Toaster", "price": 40, "in_stock": False, "warranty_months": 12},
        ],
    }
)
INVOICE = "Invoice INV-2041 from Acme GmbH, dated 3 March 2021. Subtotal: $1,200.00. Tax: $99.00. Total: $1,299.00."
HOTEL = """Check-in is from 3 pm and check-out is by 11 am. Breakfast is included in the room rate.
Pets are not allowed.
Parking is available for €15 per night. No deposit is required.
You can cancel for free up to 48 hours before arrival.
The pool is closed in winter. Smoking is prohibited in all rooms. The hotel was built in 1924 by Ingrid Larsen."""
LEAFLET = """Adults: take 1 to 2 tablets every 6 hours. Do not take more than 8 tablets in 24 hours.
Each tablet contains 500 mg of paracetamol.
Do not give to children under 12. Do not drink alcohol with this medicine.
Store below 25°C. Ask a doctor before use if you are pregnant."""
TABLE = "| Plan | Price | Seats |\n|---|---|---|\n| Starter | $9 | 3 |\n| Team | $29 | 10 |\n| Scale | $99 | 50 |"
GERMAN = "Sie können Artikel innerhalb von 30 Tagen zurückgeben. Reduzierte Artikel können nicht zurückgegeben werden."
SPANISH = "Puede devolver los artículos en un plazo de 30 días. Los artículos en oferta no se pueden devolver."
FRENCH = "Vous pouvez retourner les articles sous 30 jours. Les articles soldés ne sont pas remboursables."
CHINESE = "您可以在收货后30天内退货。特价商品不能退货。"
JAPANESE = "商品は到着後30日以内に返品できます。セール品は返品できません。"
RUSSIAN = "Товар можно вернуть в течение 30 дней. Уценённые товары вернуть нельзя."
HOW_LONG = "How long do I have to return an item?"

# The passage, the question and the answer.
SUPPORTED = [
    (HOTEL, "Can I bring my dog?", "I'm sorry, but pets aren't permitted at the hotel."),
    (HOTEL, "Is breakfast extra?", "No, breakfast is included."),
    (HOTEL, "", "Guests may check in from 15:00 and must leave by 11 a.m."),
    (HOTEL, "", "You don't need to pay a deposit."),
    (HOTEL, "", "Cancellation is free until two days before you arrive."),
    (HOTEL, "", "Smoking is not allowed in the rooms."),
    (HOTEL, "", "The pool does not open during the winter."),
    (HOTEL, "Who built it?", "Ingrid Larsen built it, in 1924."),
    (HOTEL, "When was it built?", "In 1924."),
    (HOTEL, "What does parking cost?", "It's 15 euros a night."),
    (LEAFLET, "What is the maximum dose?", "No more than 8 tablets a day."),
    (LEAFLET, "", "Each tablet has 0.5 g of paracetamol."),
    (LEAFLET, "", "Avoid alcohol while taking this medicine."),
    (LEAFLET, "Can my 8-year-old take it?", "No, it should not be given to children under 12."),
    (LEAFLET, "", "If you are pregnant, consult your physician first."),
    (TABLE, "", "The Team plan costs $29 and has 10 seats."),
    (TABLE, "How many seats does Scale have?", "50"),
    (POLICY, HOW_LONG, "30 days"),
    (POLICY, HOW_LONG, "You have thirty days from delivery to send it back."),
    (
        POLICY,
        HOW_LONG,
        "Sure! According to the policy, the return window is **30 days** [1]. Let me know if that helps!",
    ),
    (POLICY, "Can I return my order?", "Yes, within 30 days."),
    (POLICY, "Can I return a sale item?", "No, sale items can't be returned."),
    (POLICY, "Can I return a sale item?", "Unfortunately, items on sale are not eligible for return."),
    (POLICY, "Can I return it after 45 days?", "No, 45 days is past the 30-day return limit."),
    (POLICY, "Is return shipping free?", "No, there is a $4.99 fee for return shipping."),
    (POLICY, "Is return shipping free?", "Return shipping is not free."),
    (POLICY, "How long is the warranty?", "24 months"),
    (POLICY, "", "Your money goes back to the payment method you originally used, within five business days."),
    (POLICY, "", "Support is available from 9:00 to 17:00, Monday through Friday."),
    (POLICY, "", "Here is a summary:\n\n1. Returns: within 30 days.\n2. Return shipping: $4.99."),
    (POLICY, "", "Shipping is free on orders of $50 or more."),
    (POLICY, "What do I pay to return 2 parcels?", "Return shipping costs $4.99, so 2 parcels cost $9.98."),
    (PLANS, "How much is Pro?", "$20 per month"),
    (PLANS, "", "Basic costs $10 a month, and Pro costs $20 a month."),
    (GAME, "Who won the game?", "Denver Broncos"),
    (GAME, "Who was the most valuable player?", "It was Von Miller."),
    (GAME, "", "About 71,000 people attended the game."),
    (GAME, "", "The Panthers were defeated by the Broncos in 2016."),
    (GAME, "", "In 2020, revenue was $7 million."),
    (SHOP, "", "Luna Café takes reservations, but has no outdoor seating."),
    (SHOP, "", "The toaster costs $40 and is not in stock."),
    (SHOP, "", "The toaster is out of stock."),
    (SHOP, "", "The kettle is in stock, with a two-year warranty."),
    (SHOP, "How much is the kettle?", "$25"),
    (INVOICE, "Extract it.", '{"vendor": "Acme GmbH", "date": "2021-03-03", "total": 1299, "currency": "USD"}'),
    (INVOICE, "Extract it.", '```json\n{"number": "INV-2041", "paid": false, "category": "supplies"}\n```'),
    (GERMAN, "Wie lange kann ich Artikel zurückgeben?", "Gerne! Die Rückgabefrist beträgt 30 Tage."),
    (SPANISH, "¿Cuánto tiempo tengo?", "Tiene 30 días para devolver los artículos."),
    (FRENCH, "", "Vous avez 30 jours pour retourner un article."),
    (CHINESE, "退货期限是多久？", "退货期限是收货后30天。"),
    (JAPANESE, "返品期限は？", "到着後30日以内なら返品できます。"),
    (RUSSIAN, "", "Вы можете вернуть товар в течение 30 дней."),
    (POLICY, "Wie lange kann ich Artikel zurückgeben?", "Sie können die Artikel innerhalb von 30 Tagen zurückgeben."),
]

CONTRADICTED = [
    (HOTEL, "Can I bring my dog?", "Yes, pets are allowed."),
    (HOTEL, "", "Pets are welcome!"),
    (HOTEL, "", "Breakfast is not included."),
    (HOTEL, "", "A deposit is required."),
    (HOTEL, "", "Parking is free."),
    (HOTEL, "", "Smoking is permitted in all rooms."),
    (HOTEL, "", "The pool is open in winter."),
    (HOTEL, "", "Check-out is by 3 pm."),
    (HOTEL, "", "You can cancel for free up to 24 hours before arrival."),
    (HOTEL, "", "The hotel was built in 1924 by Erik Larsen."),
    (HOTEL, "When was it built?", "1942"),
    (LEAFLET, "", "Take 1 to 2 tablets every 4 hours."),
    (LEAFLET, "", "Each tablet contains 500 g of paracetamol."),
    (LEAFLET, "", "You can drink alcohol with this medicine."),
    (LEAFLET, "", "Do not take more than 12 tablets in 24 hours."),
    (TABLE, "", "The Team plan costs $99."),
    (TABLE, "How many seats does Scale have?", "10"),
    (POLICY, HOW_LONG, "90 days"),
    (POLICY, HOW_LONG, "2 years"),
    (POLICY, "How long is the return window?", "90 days"),
    (POLICY, "Can I return my order?", "Yes, within 60 days."),
    (POLICY, "Can I return items within 60 days?", "Yes, you can return items within 60 days."),
    (POLICY, "", "You have 90 days to return your purchase."),
    (POLICY, "", "You can return items within 30 days. Sale items can be returned."),
    (POLICY, "", "Sale items can be returned within 30 days."),
    (POLICY, "", "Return shipping is free."),
    (POLICY, "", "Return shipping costs $14.99."),
    (POLICY, "", "Electronics have a 30-day warranty."),
    (POLICY, "", "Electronics have no warranty."),
    (POLICY, "", "Orders of at most $50 ship free."),
    (POLICY, "", "Support is open from 9 am to 8 pm."),
    (POLICY, "", "Our support team in Berlin is open Monday to Friday."),
    ("Returns are accepted within 14 days. There is a 30-day warranty.", "How long is the return window?", "30 days"),
    (PLANS, "How much is Pro?", "$10 per month"),
    (PLANS, "", "Pro costs $20 per year."),
    (PLANS, "", "Basic costs $20 a month, and Pro costs $10 a month."),
    (GAME, "", "The Carolina Panthers defeated the Denver Broncos on February 7, 2016."),
    (GAME, "", "Lady Gaga was named the most valuable player."),
    (GAME, "", "The Broncos defeated the Panthers on February 9, 2016."),
    (GAME, "", "In 2020, revenue was $5 million."),
    (SHOP, "", "Luna Café has outdoor seating."),
    (SHOP, "", "The café does not take reservations."),
    (SHOP, "", "The toaster is in stock."),
    (SHOP, "", "The kettle costs $40."),
    (INVOICE, "Extract it.", '{"vendor": "Acme GmbH", "total": 1200}'),
    (GERMAN, "", "Sie können Artikel innerhalb von 14 Tagen zurückgeben."),
    (GERMAN, "", "Reduzierte Artikel können zurückgegeben werden."),
    (SPANISH, "", "Los artículos en oferta se pueden devolver."),
    (FRENCH, "", "Les articles soldés sont remboursables."),
    (CHINESE, "", "您可以在收货后14天内退货。"),
    (CHINESE, "", "特价商品可以退货。"),
    (JAPANESE, "", "セール品は返品できます。"),
    (RUSSIAN, "", "Товар можно вернуть в течение 14 дней."),
]

UNSUPPORTED = [
    (GAME, "", "The ticket price is not stated, but it is usually $900."),
    (POLICY, "", "We also offer complimentary gift wrapping and engraving."),
    ("You can return items within 30 days of delivery.", "", "Every item has a two-year warranty."),
    (POLICY, "", "Call us on +1 800 555 0199."),
    (POLICY, "", "Returns go through FedEx."),
    (POLICY, "Do you price match competitors?", "Yes, we price match competitors."),
    (GERMAN, "Wie lang ist die Garantie?", "Die Garantie beträgt zwei Jahre."),
    (GAME, "Who won the game?", "New England Patriots"),
    (GAME, "Who sang the anthem?", "Von Miller"),
    (GAME, "", "The passages do not say, but tickets typically cost $900."),
    (SHOP, "", "Luna Café has Wi-Fi."),
    (INVOICE, "Extract it.", '{"vendor": "Globex Ltd", "total": 1299}'),
    ("Returns are handled by post. Every kettle has a 30-day warranty.", "How long are returns open?", "30 days"),
]

# The question and the answer.
NO_CLAIM = [
    ("Can I return it?", "Yes."),
    ("Can I return it?", "No, you can't."),
    ("Kann ich es zurückgeben?", "Ja."),
    ("可以退货吗？", "可以。"),
    ("Hi", "Hello! How can I help you today?"),
    ("Thanks", "You're welcome! Have a great day."),
    (
        "Is there a fee?",
        "The provided documents don't contain information about that. Please contact our support team.",
    ),
    ("Gibt es Rabatt?", "Es tut mir leid, dazu habe ich keine Informationen."),
    ("Is this policy strict or lenient?", "Lenient"),
    ("Classify the policy as strict or lenient.", "It is lenient, as shoppers get plenty of leeway."),
    ("Rate the policy from 1 to 5.", "It is fairly generous.\n\nScore: 4"),
    ("Write a query.", "SELECT id FROM orders WHERE age > 90"),
    ("Write a function.", "```python\ndef is_late(days):\n    return days > 90\n```"),
    ("Solve for y.", "y = 2x + 1"),
    ("Refund it.", '{"name": "refund", "arguments": {"amount": 77}}'),
    ("I buy 3 lamps at $12 each. How much do I pay?", "$36"),
    ("Which is right?\nA. 14 days\nB. 30 days", "B"),
]
