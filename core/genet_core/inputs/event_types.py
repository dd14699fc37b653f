"""The names that analytics tools, shops and public data sets give to events, by their meaning.

They come from GA4, Segment, Snowplow, Shopify, Amazon Personalize and Gorse, and from the logs of
Retail Rocket, Taobao, OTTO, REES46 and Coveo. The first name of each family is GENET's own.
"""

from functools import lru_cache

KEYS_KEPT = 1024

_NAMES = {
    "view": """
        view viewed pv page_view page_viewed screen_view view_item view_product view_content
        item_view product_view product_viewed detail detail_view product_detail visit open read
        click clicks clicked select_item select_content select_promotion product_click
        product_clicked promotion_clicked promo_click list_click link_click clickout play played
        listen watch watched stream video_start video_complete video_playback_started
        video_playback_completed download file_download check_in rate rated rating review reviewed
        product_reviewed taken""",
    "share": "share shared product_shared comment comment_created",
    "wishlist": """
        wishlist add_to_wishlist added_to_wishlist product_added_to_wishlist save saved bookmark
        collect""",
    "cart": """
        cart carts add add_to_cart added_to_cart add_to_basket add_to_bag product_added
        product_added_to_cart wishlist_product_added_to_cart""",
    "like": "like liked star fav favorite favourite follow thumbs_up upvote",
    "checkout": "checkout begin_checkout start_checkout checkout_started initiate_checkout",
    "purchase": """
        purchase purchased buy bought order orders ordered transaction transaction_item
        order_completed checkout_completed orders_create orders_paid in_app_purchase
        ecommerce_purchase product_purchased booking""",
    "dislike": "dislike disliked thumbs_down downvote not_interested hide not_taken",
    "impression": """
        impression impressions shown product_impression view_item_list view_promotion
        view_search_results product_list_viewed promotion_viewed list_view promo_view
        collection_viewed""",
    "neutral": """
        neutral search search_submitted products_searched product_list_filtered view_cart
        cart_viewed cart_shared update_quantity checkout_step checkout_step_viewed
        checkout_step_completed add_payment_info add_shipping_info payment_info_entered
        payment_info_submitted checkout_contact_info_submitted checkout_address_info_submitted
        checkout_shipping_info_submitted order_updated trns_error coupon_entered coupon_applied
        coupon_denied coupon_removed session_start first_visit user_engagement scroll page_ping
        video_progress login sign_up skip""",
    "refund": """
        refund refunded return returned cancel cancelled canceled cancellation order_refunded
        order_cancelled order_canceled orders_cancelled refunds_create""",
    "remove_from_cart": """
        remove_from_cart removed_from_cart remove remove_from_basket remove_from_bag
        product_removed product_removed_from_cart""",
    "remove_from_wishlist": """
        remove_from_wishlist removed_from_wishlist product_removed_from_wishlist unsave
        unbookmark""",
    "unlike": "unlike unliked unstar unfavorite unfavourite unfollow",
}
WEIGHTS = {  # The families that are not listed weigh nothing.
    "view": 1.0,
    "share": 2.0,
    "wishlist": 2.0,
    "cart": 2.0,
    "like": 3.0,
    "checkout": 3.0,
    "purchase": 4.0,
    "dislike": -2.0,
    "refund": -1.0,
}
UNDOES = {
    "refund": "purchase",
    "remove_from_cart": "cart",
    "remove_from_wishlist": "wishlist",
    "unlike": "like",
}


@lru_cache(KEYS_KEPT)
def type_key(name: str) -> str:
    """`Add To Cart` is `add_to_cart`. A name with no letter, such as `-1`, keeps its marks."""
    folded = name.strip().casefold()
    return "".join(filter(str.isalnum, folded)) if any(map(str.isalpha, folded)) else folded


FAMILIES = {type_key(name): family for family, names in _NAMES.items() for name in names.split()}
